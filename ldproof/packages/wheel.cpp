#include "packages/wheel.h"

#include <fmt/core.h>
#include <minizip/unzip.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/io.h"
#include "base/path.h"
#include "elf/header.h"
#include "packages/package.h"

namespace ldproof {
namespace {

constexpr uint64_t kMostInflated = uint64_t{16} << 30, kLargestText = 64 << 20;
// Real libraries inflate by less than ten times.
constexpr uint64_t kHighestRatio = 200, kAlwaysAllowed = 64 << 20;

class WheelReader {
 public:
  explicit WheelReader(const std::string& path)
      : path_(path),
        budget_(std::min(kMostInflated,
                         kAlwaysAllowed + kHighestRatio * MappedFile::open(path)->content().size())),
        zip_(unzOpen64(path.c_str()), unzClose) {
    if (!zip_) throw Malformed(path, "not a wheel: it is no zip archive, or is cut short");
  }

  template <class Visit>
  void for_each_member(Visit&& visit) {
    int status = unzGoToFirstFile(zip_.get());
    for (; status == UNZ_OK; status = unzGoToNextFile(zip_.get())) {
      char name[4096] = {};
      if (unzGetCurrentFileInfo64(zip_.get(), &member_, name, sizeof name - 1, nullptr, 0, nullptr, 0) !=
          UNZ_OK)
        break;
      visit(std::string(name));
    }
    if (status != UNZ_END_OF_LIST_OF_FILE) throw Malformed(path_, "the archive's directory is damaged");
  }

  // Large members go to anonymous files, whose pages the kernel can swap and which do not count as ours.
  std::shared_ptr<const MappedFile> inflate(const std::string& name, bool only_if_elf) {
    if (member_.uncompressed_size > budget_)
      throw Malformed(path_, fmt::format("`{}` inflates beyond any real wheel", name));
    if (unzOpenCurrentFile(zip_.get()) != UNZ_OK)
      throw Malformed(path_, fmt::format("`{}` is damaged or encrypted", name));
    std::optional<Descriptor> spill;
    if (member_.uncompressed_size > kSmall) spill.emplace(memfd_create("wheel-member", MFD_CLOEXEC));
    std::string content, piece(std::clamp<uint64_t>(member_.uncompressed_size, 1, kSmall), '\0');
    uint64_t size = 0;
    int count = 0;
    while ((count = unzReadCurrentFile(zip_.get(), piece.data(), piece.size())) > 0) {
      std::string_view got(piece.data(), count);
      if (!size && only_if_elf && !has_elf_magic(got)) return unzCloseCurrentFile(zip_.get()), nullptr;
      spill ? write_descriptor(spill->get(), got, name) : void(content += got);
      size += count;
    }
    if (unzCloseCurrentFile(zip_.get()) != UNZ_OK || count < 0 || size != member_.uncompressed_size)
      throw Malformed(path_, fmt::format("`{}` is damaged", name));
    budget_ -= size;
    return spill ? MappedFile::map(spill->get(), size, name)
                 : MappedFile::from_memory(std::move(content), name);
  }

  uint64_t member_size() const { return member_.uncompressed_size; }

 private:
  static constexpr uint64_t kSmall = 256 << 10;

  const std::string& path_;
  uint64_t budget_;
  std::unique_ptr<void, int (*)(unzFile)> zip_;
  unz_file_info64 member_ = {};
};

// NAME.data/SCHEME/... goes to the folder of that scheme.
std::string installed_path(const std::string& site, const std::string& name) {
  auto parts = split(name, "/");
  if (parts.size() < 3 || !parts[0].ends_with(".data")) return join_path(site, name);
  std::string rest = name.substr(parts[0].size() + parts[1].size() + 2),
              prefix = dir_name(dir_name(dir_name(site)));
  return join_path(parts[1].ends_with("lib") ? site : parts[1] == "scripts" ? prefix + "/bin" : prefix, rest);
}

}  // namespace

std::string wheel_project(std::string_view path) {
  std::string name = base_name(path);
  return normalise_package_name(name.substr(0, name.find('-')));
}

Strings overlay_wheel(FileSystem& files, const std::string& wheel_on_host, const std::string& site) {
  WheelReader reader(wheel_on_host);
  Strings native;
  bool has_records = false;
  reader.for_each_member([&](const std::string& name) {
    auto parts = split(name, "/");
    if (name.starts_with('/') || has(parts, ".."))
      throw Malformed(wheel_on_host, fmt::format("`{}` would be installed outside the environment", name));
    bool is_record =
        parts[0].ends_with(".dist-info") && (parts.back() == "METADATA" || parts.back() == "RECORD");
    bool is_text = (is_record || name.ends_with(".py")) && reader.member_size() <= kLargestText;
    if (name.ends_with('/') || (!is_text && (!may_be_native(name) || parts[0].ends_with(".dist-info"))))
      return;
    auto content = reader.inflate(name, !is_text && !LibraryName(name).is_library);
    if (!content) return;
    std::string path = installed_path(site, name);
    if (parts.back() == "RECORD" && is_record) {
      // pip rewrites the rows of moved files as it installs them.
      std::string rows;
      for (std::string_view row : words(content->content(), "\n"))
        rows += (row.starts_with('"') ? std::string(row)
                                      : relative_path(installed_path(site, std::string(row)), site)) +
                "\n";
      content = MappedFile::from_memory(rows, name);
    }
    files.overlay(path, content);
    has_records |= is_record;
    if (!is_text) native.push_back(path);
  });
  if (!has_records) throw Malformed(wheel_on_host, "not a wheel: it has no .dist-info folder");
  return native;
}

}  // namespace ldproof
