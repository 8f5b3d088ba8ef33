// Layout: glibc, sysdeps/generic/dl-cache.h.
#include "system/ld_cache.h"

#include "base/text.h"

namespace ldproof {
namespace {

constexpr std::string_view kOldCacheMagic = "ld.so-1.7.0", kNewCacheMagic = "glibc-ld.so.cache1.1";
constexpr size_t kOldCacheHeader = 16, kOldCacheEntry = 12, kNewCacheHeader = 48, kNewCacheEntry = 24;
constexpr uint32_t kExtensionsMagic = 0xeaa42174, kHwcapsExtension = 1;

int compare_cache_keys(std::string_view a, std::string_view b) {
  auto take_number = [](std::string_view& text) {
    uint64_t value = 0;
    for (; !text.empty() && is_digit(text[0]); text.remove_prefix(1)) value = value * 10 + (text[0] - '0');
    return value;
  };
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) != is_digit(b[0])) return is_digit(a[0]) ? 1 : -1;
    if (is_digit(a[0])) {
      uint64_t x = take_number(a), y = take_number(b);
      if (x != y) return x < y ? -1 : 1;
      continue;
    }
    if (a[0] != b[0]) return a[0] - b[0];
    a.remove_prefix(1);
    b.remove_prefix(1);
  }
  return !a.empty() - !b.empty();
}

}  // namespace

LdCache::LdCache(std::shared_ptr<const MappedFile> file) : file_(std::move(file)) {
  std::string_view content = file_->content();
  constexpr size_t kByteOrderAt = 28;
  bool big_endian = content.starts_with(kNewCacheMagic) && content.size() > kByteOrderAt &&
                    (content[kByteOrderAt] & 3) == 3;
  Bytes whole(content, file_->name(), "the cache", big_endian), rest = whole;
  if (content.starts_with(kOldCacheMagic)) {
    entry_size_ = kOldCacheEntry;
    entries_ = whole.slice(kOldCacheHeader, whole.u32(12) * entry_size_, "the cache's entries");
    size_t end = kOldCacheHeader + entries_.size();
    strings_ = whole.from(end, "the cache's strings");
    rest = whole.from(std::min((end + 7) & ~size_t{7}, whole.size()), "the cache");
  }
  if (rest.view().starts_with(kNewCacheMagic)) {
    entry_size_ = kNewCacheEntry;
    entries_ = rest.slice(kNewCacheHeader, rest.u32(20) * entry_size_, "the cache's entries");
    strings_ = rest;
    read_hwcaps_folders(whole, rest.u32(32));
  }
  if (!entry_size_) whole.fail("not a loader cache");
  count_ = entries_.size() / entry_size_;
}

void LdCache::read_hwcaps_folders(const Bytes& file, uint32_t extensions_at) {
  if (!extensions_at || !file.holds(extensions_at, 8) || file.u32(extensions_at) != kExtensionsMagic) return;
  Bytes sections = file.slice(extensions_at + uint64_t{8},
                              16 * uint64_t{file.u32(extensions_at + uint64_t{4})}, "the cache's extensions");
  for (size_t at = 0; at < sections.size() && hwcaps_folders_.empty(); at += 16) {
    if (sections.u32(at) != kHwcapsExtension) continue;
    Bytes names = file.slice(sections.u32(at + 8), sections.u32(at + 12), "the glibc-hwcaps names");
    for (size_t name = 0; name < names.size(); name += 4)
      hwcaps_folders_.push_back(strings_.string(names.u32(name)));
  }
}

LdCache::Entry LdCache::operator[](size_t index) const {
  size_t at = index * entry_size_;
  Entry entry{strings_.string(entries_.u32(at + 4)), strings_.string(entries_.u32(at + 8)), entries_.u32(at)};
  uint64_t hwcap = entry_size_ == kNewCacheEntry ? entries_.u64(at + 16) : 0;
  if (auto folder = static_cast<uint32_t>(hwcap); hwcap >> 62 == 1 && folder < hwcaps_folders_.size()) {
    entry.hwcaps_folder = hwcaps_folders_[folder];
  } else {
    entry.legacy_hwcap = hwcap;
  }
  return entry;
}

std::vector<LdCache::Entry> LdCache::named(std::string_view name) const {
  // Keys are sorted in descending order.
  size_t first = 0;
  for (size_t end = count_; first < end;) {
    size_t middle = first + (end - first) / 2;
    if (compare_cache_keys((*this)[middle].name, name) > 0) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  std::vector<Entry> found;
  for (; first < count_ && compare_cache_keys((*this)[first].name, name) == 0; ++first)
    found.push_back((*this)[first]);
  return found;
}

}  // namespace ldproof
