#include "elf/markers.h"

#include "base/text.h"

namespace ldproof {

void find_marker(const ElfFile& file, std::string_view section, std::string_view marker,
                 const std::function<bool(std::string_view)>& visit, size_t limit) {
  constexpr size_t kContext = 256;
  std::vector<std::string_view> regions;
  if (const Section* named = file.section(section)) regions.push_back(named->content.view().substr(0, limit));
  for (const Segment& segment : file.segments())
    if (file.sections().empty() && segment.type == PT_LOAD && !(segment.flags & PF_W))
      regions.push_back(file.at(Address{segment.address}, "a segment").view().substr(0, 8 * limit));
  bool done = false;
  for (std::string_view region : regions) {
    file.mapping().scan(region, marker.size() - 1, [&](std::string_view piece) {
      for (size_t at = 0; !done && (at = find_bytes(piece, marker, at)) != piece.npos;) {
        at += marker.size();
        done = visit(region.substr(piece.data() + at - region.data(), kContext));
      }
      return !done;
    });
  }
}

}  // namespace ldproof
