#include "elf/elf_file.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"

namespace ldproof {

std::optional<uint64_t> Dynamic::find(uint64_t tag) const {
  // The loader keeps the last of repeated tags.
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry)
    if (entry->first == tag) return entry->second;
  return std::nullopt;
}

ElfFile::ElfFile(std::shared_ptr<const MappedFile> file, std::string_view content, std::string name)
    : file_(std::move(file)),
      name_(std::move(name)),
      header_(read_elf_header(content, name_)),
      bytes_(content, name_, "the file", header_.architecture.big_endian) {
  read_segments();
  read_dynamic();
  if (const Segment* path = segment(PT_INTERP); path && path->file_size && dynamic_.present)
    interpreter_ = bytes_.slice(path->offset, path->file_size, "the interpreter's path").string(0);
}

void ElfFile::read_segments() {
  if (!header_.segment_count) return;
  size_t entry = is64() ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
  if (header_.segment_size != entry) bytes_.fail("the program headers have the wrong entry size");
  if (!bytes_.holds(header_.segments_at, entry * header_.segment_count))
    bytes_.fail(fmt::format("cut short inside the program headers, at {}", counted(bytes_.size(), "byte")));
  Bytes t = bytes_.slice(header_.segments_at, entry * header_.segment_count, "the program headers");
  segments_.reserve(header_.segment_count);
  uint64_t needed = 0;
  for (size_t at = 0; at < t.size(); at += entry) {
    Segment s = is64() ? Segment{t.u32(at),      t.u32(at + 4),  t.u64(at + 8), t.u64(at + 16),
                                 t.u64(at + 32), t.u64(at + 40), t.u64(at + 48)}
                       : Segment{t.u32(at),      t.u32(at + 24), t.u32(at + 4), t.u32(at + 8),
                                 t.u32(at + 16), t.u32(at + 20), t.u32(at + 28)};
    if (s.type == PT_LOAD && s.file_size && !bytes_.holds(s.offset, s.file_size))
      needed = std::max({needed, s.offset + s.file_size, s.offset, s.file_size});
    segments_.push_back(s);
  }
  if (needed)
    bytes_.fail(fmt::format("cut short: it has {} and its segments need {}", counted(bytes_.size(), "byte"),
                            counted(needed, "byte")));
}

void ElfFile::read_dynamic() {
  constexpr size_t kMostEntries = 1 << 16;
  const Segment* location = segment(PT_DYNAMIC);
  if (!location || !location->file_size) return;
  Bytes entries = at(Address{location->address}, "the dynamic section");
  if (entries.empty()) return;  // a separate debug file keeps the header and drops the bytes
  size_t word = is64() ? 8 : 4;
  dynamic_.entries.reserve(48);
  for (size_t at = 0; uint64_t tag = entries.word(at, is64()); at += 2 * word) {
    if (dynamic_.entries.size() == kMostEntries) bytes_.fail("the dynamic section has no end");
    dynamic_.entries.emplace_back(tag, entries.word(at + word, is64()));
  }
  if (dynamic_.entries.empty()) bytes_.fail("its dynamic section is all zeros, as after an interrupted copy");
  dynamic_.present = true;
  Bytes strings = table(DT_STRTAB, "the string table");
  for (auto [tag, value] : dynamic_.entries) {
    switch (tag) {
      case DT_NEEDED: dynamic_.dependencies.push_back({strings.string(value)}); break;
      case DT_FILTER: dynamic_.dependencies.push_back({strings.string(value), Dependency::kFilter}); break;
      case DT_AUXILIARY:
        dynamic_.dependencies.push_back({strings.string(value), Dependency::kAuxiliary});
        break;
      case DT_SONAME: dynamic_.soname = strings.string(value); break;
      case DT_RPATH: dynamic_.rpath = strings.string(value); break;
      case DT_RUNPATH: dynamic_.runpath = strings.string(value); break;
      case DT_FLAGS: dynamic_.flags |= value; break;
      case DT_FLAGS_1: dynamic_.flags_1 = value; break;
      case DT_SYMBOLIC: dynamic_.flags |= DF_SYMBOLIC; break;
      case DT_BIND_NOW: dynamic_.flags |= DF_BIND_NOW; break;
      default: break;
    }
  }
}

const Segment* ElfFile::segment(uint32_t type) const {
  for (const Segment& segment : segments_)
    if (segment.type == type) return &segment;
  return nullptr;
}

bool ElfFile::is_program() const {
  if (header_.type == ET_EXEC || (dynamic_.flags_1 & DF_1_PIE)) return true;
  // Linkers older than DF_1_PIE leave only these signs.
  return !interpreter_.empty() && dynamic_.find(DT_DEBUG);
}

Bytes ElfFile::at(Address address, const char* what) const {
  for (const Segment& segment : segments_) {
    uint64_t into = static_cast<uint64_t>(address) - segment.address;
    if (segment.type == PT_LOAD && into < segment.file_size)
      return bytes_.slice(segment.offset + into, segment.file_size - into, what);
  }
  return bytes_.slice(0, 0, what);
}

Bytes ElfFile::table(uint64_t tag, const char* what) const {
  std::optional<uint64_t> address = dynamic_.find(tag);
  return address ? at(Address{*address}, what) : bytes_.slice(0, 0, what);
}

Bytes ElfFile::content_of(const Symbol& symbol) const {
  Bytes rest = at(Address{symbol.value}, "a symbol");
  return rest.slice(0, symbol.defined() ? std::min<uint64_t>(symbol.size, rest.size()) : 0, "a symbol");
}

const DynamicSymbols& ElfFile::symbols() const {
  return symbols_.get([&] { return DynamicSymbols(*this); });
}

const Relocations& ElfFile::relocations() const {
  return relocations_.get([&] { return read_relocations(*this); });
}

const std::vector<Section>& ElfFile::sections() const {
  return sections_.get([&] {
    try {
      return read_sections(*this);
    } catch (const Malformed&) {
      return std::vector<Section>();
    }
  });
}

const Section* ElfFile::section(std::string_view name) const {
  for (const Section& section : sections())
    if (section.name == name) return &section;
  return nullptr;
}

Bytes ElfFile::gnu_note(uint32_t type) const {
  for (const Segment& segment : segments_) {
    if (segment.type != PT_NOTE || !bytes_.holds(segment.offset, segment.file_size)) continue;
    Bytes notes = bytes_.slice(segment.offset, segment.file_size, "a note");
    auto aligned = [step = uint64_t{segment.alignment == 8 ? 8U : 4U}](uint64_t n) {
      return (n + step - 1) & -step;
    };
    for (uint64_t at = 0; notes.holds(at, 12);) {
      uint64_t owner_size = notes.u32(at), size = notes.u32(at + 4), content = aligned(at + 12 + owner_size);
      if (!notes.holds(content, size)) break;
      if (notes.u32(at + 8) == type &&
          notes.view().substr(at + 12, owner_size) == std::string_view("GNU\0", 4))
        return notes.slice(content, size, "a note");
      at = aligned(content + size);
    }
  }
  return {};
}

bool ElfFile::has_zero_filled_tail() const {
  constexpr uint64_t kLeastLoss = 64;  // a sound file's data may end in a few zeros
  uint64_t loaded_end = 0;
  for (const Segment& segment : segments_)
    if (segment.type == PT_LOAD) loaded_end = std::max(loaded_end, segment.offset + segment.file_size);
  std::string_view content = bytes_.view();
  if (header_.section_count < 2 || header_.sections_at < loaded_end || header_.sections_at >= content.size())
    return false;
  size_t last = content.find_last_not_of('\0');
  return last + kLeastLoss < loaded_end;
}

std::string ElfFile::build_id() const { return hex(gnu_note(NT_GNU_BUILD_ID).view().substr(0, 256)); }

uint32_t ElfFile::minimum_kernel() const {
  Bytes note = gnu_note(NT_GNU_ABI_TAG);
  if (note.size() < 16) return 0;
  return (note.u32(4) & 0xff) << 16 | (note.u32(8) & 0xff) << 8 | (note.u32(12) & 0xff);
}

}  // namespace ldproof
