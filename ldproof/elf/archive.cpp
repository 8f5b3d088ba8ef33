#include "elf/archive.h"

#include "base/text.h"

namespace ldproof {
namespace {

constexpr uint64_t kArchiveMagicSize = 8, kMemberHeaderSize = 60;

// "name/", or "/123" for an offset into the table of long names.
std::string_view member_name(std::string_view field, const Bytes& long_names) {
  if (field.starts_with('/')) {
    std::optional<uint64_t> at = parse_number(field.substr(1, field.find(':') - 1));
    if (!at) long_names.fail("a member's name is damaged");
    field = long_names.from(*at, "a member's name").view();
    field = field.substr(0, field.find('\n'));
  }
  return field.substr(0, field.size() - field.ends_with('/'));
}

}  // namespace

Archive::Archive(std::shared_ptr<const MappedFile> file) : file_(std::move(file)) {
  // The index is big-endian on every CPU.
  Bytes bytes(file_->content(), file_->name(), "the archive", true);
  if (!has_archive_magic(bytes.view())) bytes.fail("not an archive");
  Bytes index, long_names = bytes.slice(0, 0, "the table of long names");
  bool index_is64 = false;
  for (uint64_t at = kArchiveMagicSize; at < bytes.size();) {
    std::string_view header = bytes.slice(at, kMemberHeaderSize, "a member's header").view();
    std::string_view name = trim(header.substr(0, 16));
    std::optional<uint64_t> size = parse_number(trim(header.substr(48, 10)));
    if (!size || !header.ends_with("`\n")) bytes.fail("a member's header is damaged");
    bool is_index = name == "/" || name == "/SYM64/", is_names = name == "//";
    uint64_t stored = is_thin() && !is_index && !is_names ? 0 : *size;
    Bytes content = bytes.slice(at + kMemberHeaderSize, stored, "a member");
    if (is_index) {
      index = content;
      index_is64 = name != "/";
      has_index_ = true;
    } else if (is_names) {
      long_names = content;
    } else if (std::optional<uint64_t> length =
                   name.starts_with("#1/") ? parse_number(name.substr(3)) : std::nullopt) {
      // BSD's form keeps the name in front of the content.
      name = content.slice(0, *length, "a member's name").view();
      if (!name.starts_with("__.SYMDEF"))
        members_.push_back({name.substr(0, name.find('\0')), content.view().substr(*length), at});
    } else {
      members_.push_back({member_name(name, long_names), content.view(), at});
    }
    at += kMemberHeaderSize + stored + stored % 2;
  }
  if (!index.empty()) read_index(index, index_is64);
}

void Archive::read_index(const Bytes& table, bool is64) {
  uint64_t word = is64 ? 8 : 4, count = table.word(0, is64);
  if (count >= table.size() / word) table.fail("the archive's index is damaged");
  index_.reserve(count);
  for (uint64_t i = 1, name_at = (count + 1) * word; i <= count; ++i) {
    uint64_t offset = table.word(i * word, is64);
    auto member = std::partition_point(members_.begin(), members_.end(),
                                       [&](const Member& other) { return other.offset < offset; });
    if (member == members_.end() || member->offset != offset)
      table.fail("the archive's index points to a member that is not there");
    index_.push_back({table.string(name_at), static_cast<size_t>(member - members_.begin())});
    name_at += index_.back().symbol.size() + 1;
  }
}

}  // namespace ldproof
