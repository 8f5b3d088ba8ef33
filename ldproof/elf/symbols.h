// The dynamic symbol table, with its hash tables and symbol versions.
#pragma once

#include <elf.h>

#include <optional>
#include <string_view>
#include <vector>

#include "elf/bytes.h"

namespace ldproof {

class ElfFile;

struct Symbol {
  std::string_view name;
  uint64_t value = 0;
  uint64_t size = 0;
  uint32_t section = SHN_UNDEF;
  uint8_t type = STT_NOTYPE;
  uint8_t binding = STB_LOCAL;
  uint8_t visibility = STV_DEFAULT;

  bool defined() const { return section != SHN_UNDEF; }
  bool is_local() const {
    return binding == STB_LOCAL || visibility == STV_HIDDEN || visibility == STV_INTERNAL;
  }
  bool exported() const { return defined() && !is_local(); }
};

// Entry `index` of any symbol table.
[[gnu::always_inline]] inline Symbol read_symbol(const Bytes& table, const Bytes& strings, uint64_t index,
                                                 bool is64, bool with_name = true) {
  uint64_t at = index * (is64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)), info = at + (is64 ? 4 : 12);
  return {.name = with_name ? strings.string(table.u32(at)) : std::string_view(),
          .value = is64 ? table.u64(at + 8) : table.u32(at + 4),
          .size = is64 ? table.u64(at + 16) : table.u32(at + 8),
          .section = table.u16(info + 2),
          .type = static_cast<uint8_t>(table.u8(info) & 15),
          .binding = static_cast<uint8_t>(table.u8(info) >> 4),
          .visibility = static_cast<uint8_t>(table.u8(info + 1) & 3)};
}

// A version that the file defines, or needs from `file`.
struct SymbolVersion {
  std::string_view name;
  std::string_view file;
  bool weak = false;
  bool hidden = false;
};

uint32_t gnu_hash(std::string_view name);
uint32_t sysv_hash(std::string_view name);

// A name with its hash, computed once for a walk over many files.
struct HashedName {
  std::string_view text;
  uint32_t hash;

  explicit HashedName(std::string_view name) : text(name), hash(gnu_hash(name)) {}
};

// Rules out most names that a file does not define. The default lets every name through.
struct BloomFilter {
  static constexpr uint64_t kEverything = ~uint64_t{0};
  const void* words = &kEverything;
  uint32_t mask = 0;
  uint32_t shift = 0;

  bool admits(uint32_t hash) const {
    uint64_t word;
    std::memcpy(&word, static_cast<const char*>(words) + 8 * size_t{hash >> 6 & mask}, 8);
    return word >> (hash & 63) & word >> (hash >> shift & 63) & 1;
  }
};

class DynamicSymbols {
 public:
  static constexpr uint16_t kHiddenVersion = 0x8000;

  explicit DynamicSymbols(const ElfFile& file);

  Symbol operator[](uint32_t index) const { return read_symbol(table_, strings_, index, is64_); }
  uint8_t binding_of(uint32_t index) const {
    return table_.u8(is64_ ? 24 * uint64_t{index} + 4 : 16 * uint64_t{index} + 12) >> 4;
  }
  // Names lie scattered, so reading one costs a cache miss.
  [[gnu::always_inline]] Symbol without_name(uint32_t index) const {
    return read_symbol(table_, strings_, index, is64_, false);
  }
  // Relocations visit the tables in no order, so a run of lookups mostly waits for memory. These start the
  // fetches early: first a symbol's entries, then what those point to.
  [[gnu::always_inline]] void prefetch_entries(uint32_t index) const {
    table_.prefetch(entry_size() * index);
    table_.prefetch(entry_size() * index + entry_size() - 1);
    chains_.prefetch(4 * uint64_t{index - first_hashed_});
    version_indexes_.prefetch(2 * uint64_t{index});
  }
  void prefetch_targets(uint32_t index) const;
  // A definition's hash, recovered from the GNU hash table without its name.
  std::optional<uint32_t> stored_hash(uint32_t index) const;
  // False only if no definition has this hash.
  bool may_hold(uint32_t hash) const;
  // The table has no recorded length; this is as far as the hash table reaches.
  uint32_t count() const;
  const BloomFilter& bloom() const { return bloom_; }

  // Calls `visit(index, symbol)` for each entry of that name, in the loader's order, until it returns true.
  template <class Visit>
  void for_each_named(const HashedName& name, Visit&& visit) const {
    if (!bucket_count_) return;
    if (!gnu_) {
      for (uint32_t index : sysv_chain(name.text))
        if (Symbol symbol = (*this)[index]; symbol.name == name.text && visit(index, symbol)) return;
      return;
    }
    uint32_t index = buckets_.u32(4 * uint64_t{name.hash % bucket_count_});
    for (uint32_t entry = 0; index && !(entry & 1); ++index) {
      entry = chains_.u32(4 * uint64_t{index - first_hashed_});
      if ((entry ^ name.hash) >> 1) continue;
      if (Symbol symbol = (*this)[index]; symbol.name == name.text && visit(index, symbol)) return;
    }
  }

  // The exported definition of a name, under any version.
  std::optional<Symbol> find(const HashedName& name) const;
  std::optional<Symbol> find(std::string_view name) const { return find(HashedName(name)); }
  std::vector<Symbol> exports() const;
  // Each definition's hash without its lowest bit; nullopt without a GNU hash table.
  std::optional<std::vector<uint32_t>> stored_hashes() const;

  bool has_version_table() const { return !version_indexes_.empty(); }
  // The DT_VERSYM entry, with its kHiddenVersion bit.
  uint16_t version_index(uint32_t index) const {
    return has_version_table() ? version_indexes_.u16(2 * uint64_t{index}) : 1;
  }
  // Null for an unversioned symbol.
  const SymbolVersion* version(uint32_t index) const {
    size_t slot = version_index(index) & ~kHiddenVersion;
    return slot < versions_.size() && !versions_[slot].name.empty() ? &versions_[slot] : nullptr;
  }
  const std::vector<SymbolVersion>& needed_versions() const { return needed_; }
  // Without the base entry, which only repeats the SONAME.
  const std::vector<std::string_view>& defined_versions() const { return defined_; }
  bool has_version_definitions() const { return has_definitions_; }
  bool defines_version(std::string_view name) const;
  // The highest defined version that is `prefix` followed by a digit, without the prefix; or empty.
  std::string_view newest_version(std::string_view prefix) const;

 private:
  uint64_t entry_size() const { return is64_ ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym); }
  void read_gnu_hash(const Bytes& table);
  void read_sysv_hash(const Bytes& table);
  void read_version_definitions(const Bytes& table);
  void read_version_needs(const Bytes& table);
  void set_version(uint16_t index, const SymbolVersion& version);
  std::vector<uint32_t> sysv_chain(std::string_view name) const;

  bool is64_;
  bool gnu_ = false;
  Bytes table_, strings_, buckets_, chains_, version_indexes_;
  BloomFilter bloom_;
  uint32_t bucket_count_ = 0;
  uint32_t first_hashed_ = 0;
  std::vector<SymbolVersion> versions_, needed_;
  std::vector<std::string_view> defined_;
  std::string_view base_version_;
  bool has_definitions_ = false;
};

}  // namespace ldproof
