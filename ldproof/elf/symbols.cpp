#include "elf/symbols.h"

#include "base/text.h"
#include "elf/elf_file.h"

namespace ldproof {
namespace {

// A version index has 15 bits.
constexpr size_t kMostVersions = 1 << 15;

}  // namespace

uint32_t gnu_hash(std::string_view name) {
  auto byte = [&](size_t at) -> uint32_t { return static_cast<unsigned char>(name[at]); };
  uint32_t hash = 5381;
  size_t at = 0;
  // Four steps of hash * 33 + byte at once: C++ names are long, and this shortens the dependency chain.
  for (; at + 4 <= name.size(); at += 4)
    hash = hash * 1185921 + (byte(at) * 35937 + byte(at + 1) * 1089 + byte(at + 2) * 33 + byte(at + 3));
  for (; at < name.size(); ++at) hash = hash * 33 + byte(at);
  return hash;
}

uint32_t sysv_hash(std::string_view name) {
  uint32_t hash = 0;
  for (unsigned char byte : name) {
    hash = (hash << 4) + byte;
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  return hash;
}

DynamicSymbols::DynamicSymbols(const ElfFile& file)
    : is64_(file.is64()),
      table_(file.table(DT_SYMTAB, "the symbol table")),
      strings_(file.table(DT_STRTAB, "the string table")),
      version_indexes_(file.table(DT_VERSYM, "the symbol version table")) {
  if (file.dynamic().find(DT_GNU_HASH)) {
    read_gnu_hash(file.table(DT_GNU_HASH, "the GNU hash table"));
    // Other layouts do without the filter: it only saves time.
    if (!is64_ || file.architecture().big_endian != host_architecture().big_endian) bloom_ = {};
  } else if (file.dynamic().find(DT_HASH)) {
    read_sysv_hash(file.table(DT_HASH, "the hash table"));
  }
  if (file.dynamic().find(DT_VERDEF))
    read_version_definitions(file.table(DT_VERDEF, "the version definitions"));
  if (file.dynamic().find(DT_VERNEED)) read_version_needs(file.table(DT_VERNEED, "the version needs"));
}

void DynamicSymbols::read_gnu_hash(const Bytes& table) {
  gnu_ = true;
  bucket_count_ = table.u32(0);
  first_hashed_ = table.u32(4);
  uint32_t words = table.u32(8);
  if (!bucket_count_) return;
  if (!std::has_single_bit(words)) table.fail("the size of the Bloom filter is not a power of two");
  Bytes filter = table.slice(16, uint64_t{words} * (is64_ ? 8 : 4), "the Bloom filter");
  bloom_ = {filter.view().data(), words - 1, table.u32(12) & 31};
  buckets_ = table.slice(16 + filter.size(), 4 * uint64_t{bucket_count_}, "the hash buckets");
  chains_ = table.from(16 + filter.size() + buckets_.size(), "the hash chains");
}

void DynamicSymbols::read_sysv_hash(const Bytes& table) {
  bucket_count_ = table.u32(0);
  buckets_ = table.slice(8, 4 * uint64_t{bucket_count_}, "the hash buckets");
  chains_ = table.slice(8 + buckets_.size(), 4 * uint64_t{table.u32(4)}, "the hash chains");
}

std::vector<uint32_t> DynamicSymbols::sysv_chain(std::string_view name) const {
  std::vector<uint32_t> chain;
  for (uint32_t index = buckets_.u32(4 * uint64_t{sysv_hash(name) % bucket_count_}); index;
       index = chains_.u32(4 * uint64_t{index})) {
    if (chain.size() > chains_.size() / 4) chains_.fail("a hash chain runs in a circle");
    chain.push_back(index);
  }
  return chain;
}

void DynamicSymbols::set_version(uint16_t index, const SymbolVersion& version) {
  index &= ~kHiddenVersion;
  if (index >= versions_.size()) versions_.resize(index + 1);
  versions_[index] = version;
}

void DynamicSymbols::read_version_definitions(const Bytes& table) {
  has_definitions_ = true;
  for (uint64_t at = 0, step = 1, seen = 0; step; at += step) {
    if (++seen > kMostVersions) table.fail("too many version definitions");
    std::string_view name = strings_.string(table.u32(at + table.u32(at + 12)));
    if (table.u16(at + 2) & VER_FLG_BASE) {
      base_version_ = name;
    } else {
      defined_.push_back(name);
      set_version(table.u16(at + 4), {.name = name});
    }
    step = table.u32(at + 16);
  }
}

void DynamicSymbols::read_version_needs(const Bytes& table) {
  for (uint64_t at = 0, step = 1; step; at += step) {
    std::string_view file = strings_.string(table.u32(at + 4));
    for (uint64_t entry = at + table.u32(at + 8), next = 1; next; entry += next) {
      if (needed_.size() == kMostVersions) table.fail("too many version needs");
      uint16_t index = table.u16(entry + 6);
      needed_.push_back({strings_.string(table.u32(entry + 8)), file,
                         (table.u16(entry + 4) & VER_FLG_WEAK) != 0, (index & kHiddenVersion) != 0});
      set_version(index, needed_.back());
      next = table.u32(entry + 12);
    }
    step = table.u32(at + 12);
  }
}

uint32_t DynamicSymbols::count() const {
  uint32_t total = gnu_ ? first_hashed_ : chains_.size() / 4;
  if (gnu_) {
    uint32_t last = 0;
    for (size_t at = 0; at < buckets_.size(); at += 4) last = std::max(last, buckets_.u32(at));
    while (last && !(chains_.u32(4 * uint64_t{last - first_hashed_}) & 1)) ++last;
    if (last) total = last + 1;
  }
  if (total > table_.size() / entry_size())
    table_.fail("the hash table counts more symbols than the file holds");
  return total;
}

void DynamicSymbols::prefetch_targets(uint32_t index) const {
  uint64_t link = 4 * uint64_t{index - first_hashed_};
  if (gnu_ && bucket_count_ && index >= first_hashed_ && chains_.holds(link, 4)) {
    buckets_.prefetch(4 * uint64_t{chains_.u32(link) % bucket_count_});
  } else if (table_.holds(entry_size() * index, 4)) {
    strings_.prefetch(table_.u32(entry_size() * index));
  }
}

std::optional<uint32_t> DynamicSymbols::stored_hash(uint32_t index) const {
  if (!gnu_ || bucket_count_ < 2 || index < first_hashed_) return std::nullopt;
  auto entry = [&](uint32_t at) { return chains_.u32(4 * uint64_t{at - first_hashed_}); };
  constexpr uint32_t kLongestChain = 64;
  uint32_t start = index;
  while (start > first_hashed_ && index - start < kLongestChain && !(entry(start - 1) & 1)) --start;
  // The lowest bit marks the end of a chain. Only the right value of it leads to this chain's bucket.
  for (uint32_t hash : {entry(index) & ~1U, entry(index) | 1})
    if (buckets_.u32(4 * uint64_t{hash % bucket_count_}) == start) return hash;
  return std::nullopt;
}

bool DynamicSymbols::may_hold(uint32_t hash) const {
  if (!gnu_ || !bucket_count_) return bucket_count_;
  uint32_t index = buckets_.u32(4 * uint64_t{hash % bucket_count_});
  for (uint32_t entry = 0; index && !(entry & 1); ++index)
    if (entry = chains_.u32(4 * uint64_t{index - first_hashed_}); (entry ^ hash) >> 1 == 0) return true;
  return false;
}

std::optional<Symbol> DynamicSymbols::find(const HashedName& name) const {
  std::optional<Symbol> found;
  if (!bloom_.admits(name.hash)) return found;
  for_each_named(name, [&](uint32_t, const Symbol& symbol) {
    if (symbol.exported()) found = symbol;
    return found.has_value();
  });
  return found;
}

std::vector<Symbol> DynamicSymbols::exports() const {
  std::vector<Symbol> found;
  for (uint32_t index = first_hashed_, end = count(); index < end; ++index)
    if (Symbol symbol = (*this)[index]; symbol.exported()) found.push_back(symbol);
  return found;
}

std::optional<std::vector<uint32_t>> DynamicSymbols::stored_hashes() const {
  if (!gnu_) return std::nullopt;
  std::vector<uint32_t> hashes;
  for (uint32_t index = first_hashed_, end = count(); index < end; ++index)
    hashes.push_back(chains_.u32(4 * uint64_t{index - first_hashed_}) >> 1);
  return hashes;
}

bool DynamicSymbols::defines_version(std::string_view name) const {
  return name == base_version_ || has(defined_, name);
}

std::string_view DynamicSymbols::newest_version(std::string_view prefix) const {
  std::string_view newest;
  for (std::string_view name : defined_) {
    if (!name.starts_with(prefix)) continue;
    name.remove_prefix(prefix.size());
    if (!name.empty() && is_digit(name[0]) && (newest.empty() || compare_versions(name, newest) > 0))
      newest = name;
  }
  return newest;
}

}  // namespace ldproof
