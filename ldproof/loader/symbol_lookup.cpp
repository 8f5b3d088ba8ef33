// glibc: elf/dl-lookup.c. musl: ldso/dynlink.c, find_sym.
#include "loader/symbol_lookup.h"

namespace ldproof {
namespace {

// An undefined function with an address is a non-PIE program's PLT entry. It stands for the function
// wherever an address is taken, but calls and TLS must reach the real thing.
bool can_define(const Symbol& symbol, Reference::Kind kind) {
  constexpr unsigned kCodeOrData =
      1 << STT_NOTYPE | 1 << STT_OBJECT | 1 << STT_FUNC | 1 << STT_COMMON | 1 << STT_TLS | 1 << STT_GNU_IFUNC;
  if (!symbol.value && symbol.section != SHN_ABS && symbol.type != STT_TLS) return false;
  if (!symbol.defined() && kind != Reference::kAddress && kind != Reference::kCopy) return false;
  return kCodeOrData >> symbol.type & 1;
}

uint32_t match_ignoring_versions(const DynamicSymbols& symbols, const HashedName& name,
                                 Reference::Kind kind) {
  uint32_t found = 0;
  symbols.for_each_named(name, [&](uint32_t index, const Symbol& symbol) {
    if (symbols.version_index(index) & DynamicSymbols::kHiddenVersion) return false;
    if (can_define(symbol, kind) && symbol.binding != STB_LOCAL) found = index;
    return true;
  });
  return found;
}

// 0 unless the file's own definition would satisfy the reference.
[[gnu::always_inline]] inline uint32_t own_hash_of(const DynamicSymbols& symbols,
                                                   const Reference& reference) {
  Symbol symbol = symbols.without_name(reference.symbol);
  if (!symbol.defined() || !can_define(symbol, reference.kind) || reference.kind == Reference::kCopy ||
      (symbol.binding != STB_GLOBAL && symbol.binding != STB_WEAK) ||
      (symbols.version_index(reference.symbol) & DynamicSymbols::kHiddenVersion))
    return 0;
  return symbols.stored_hash(reference.symbol).value_or(0);
}

}  // namespace

std::vector<uint32_t> own_reference_hashes(const ElfFile& file) {
  std::vector<uint32_t> hashes;
  for (const Reference& reference : file.relocations().references)
    hashes.push_back(own_hash_of(file.symbols(), reference));
  return hashes;
}

uint32_t match_definition(const DynamicSymbols& symbols, const HashedName& name, const SymbolVersion* version,
                          Reference::Kind kind) {
  uint32_t found = 0, default_version = 0, default_versions = 0;
  bool is_local = false;
  symbols.for_each_named(name, [&](uint32_t index, const Symbol& symbol) {
    if (!can_define(symbol, kind)) return false;
    uint16_t slot = symbols.version_index(index);
    bool hidden = slot & DynamicSymbols::kHiddenVersion;
    if (version && symbols.has_version_table()) {
      // f@V takes f@V from any file, or a plain f, and never another version.
      const SymbolVersion* has = symbols.version(index);
      if (has ? has->name != version->name : hidden || version->hidden) return false;
    } else if (!version && (slot & ~DynamicSymbols::kHiddenVersion) > 2) {
      // A plain f takes the file's first version even when that is not the default; else the one default.
      if (!hidden && !default_versions++) default_version = symbol.is_local() ? 0 : index;
      return false;
    }
    found = index;
    is_local = symbol.is_local();
    return true;
  });
  if (found) return is_local ? 0 : found;
  return default_versions == 1 ? default_version : 0;
}

Scope::Scope(const Process& process, const std::vector<ObjectId>& members)
    : process_(process),
      is_musl_(process.profile()->is_musl),
      prefers_strong_(!is_musl_ && !process.launch().secure &&
                      process.launch().environment.contains("LD_DYNAMIC_WEAK")) {
  constexpr size_t kLongScope = 256;
  members_.reserve(members.size());
  for (ObjectId id : members) {
    const ElfFile* file = process[id].elf;
    complete_ &= file != nullptr;
    if (file) members_.push_back({file->symbols().bloom(), &file->symbols(), id});
  }
  if (members_.size() > kLongScope) index_members();
}

void Scope::index_members() {
  for (uint32_t position = 0; position < members_.size(); ++position) {
    auto hashes = members_[position].symbols->stored_hashes();
    if (!hashes) unindexed_.push_back(position);
    for (uint32_t hash : hashes.value_or(std::vector<uint32_t>())) index_.emplace_back(hash, position);
  }
  std::sort(index_.begin(), index_.end());
}

Binding Scope::search(const HashedName& name, const SymbolVersion* version, Reference::Kind kind,
                      ObjectId last) const {
  Binding found{.kind = kind};
  auto settles = [&](const Member& member) {
    if (kind == Reference::kCopy && member.id == 0) return false;
    uint32_t index = is_musl_ ? match_ignoring_versions(*member.symbols, name, kind)
                              : match_definition(*member.symbols, name, version, kind);
    if (!index) return false;
    uint8_t binding = member.symbols->binding_of(index);
    // The first match wins, weak or not, unless LD_DYNAMIC_WEAK is set.
    bool tentative = prefers_strong_ && binding == STB_WEAK;
    if (!tentative || found.definer == kNoObject)
      found = {.definition = index,
               .definer = member.id,
               .kind = kind,
               .is_unique = binding == STB_GNU_UNIQUE && !is_musl_};
    return !tentative;
  };
  if (index_.empty() || last != kNoObject) {
    for (const Member& member : members_) {
      if (member.bloom.admits(name.hash) && settles(member)) break;
      if (member.id == last && !match_definition(*member.symbols, name, version, kind))
        return {.kind = kind, .is_barred = true};
    }
    return found;
  }
  std::vector<uint32_t> positions = unindexed_;
  for (auto entry = std::lower_bound(index_.begin(), index_.end(), std::pair(name.hash >> 1, 0U));
       entry != index_.end() && entry->first == name.hash >> 1; ++entry)
    positions.push_back(entry->second);
  std::sort(positions.begin(), positions.end());
  for (uint32_t position : positions)
    if (settles(members_[position])) break;
  return found;
}

bool Scope::is_programs_copy(const Binding& binding) const {
  if (binding.definer != 0) return false;
  const auto& references = process_[0].elf->relocations().references;
  return std::any_of(references.begin(), references.end(), [&](const Reference& reference) {
    return reference.kind == Reference::kCopy && reference.symbol == binding.definition;
  });
}

// Most references are a library's to its own exports. When no earlier member has even the hash, the answer
// needs no name.
bool Scope::is_uncontested(ObjectId referrer, uint32_t own_hash) const {
  if (!own_hash || prefers_strong_ || !index_.empty()) return false;
  for (const Member& member : members_)
    if (member.bloom.admits(own_hash) && (member.id == referrer || member.symbols->may_hold(own_hash)))
      return member.id == referrer;
  return false;
}

void Scope::bind_all(ObjectId referrer, std::span<const Reference> references, const uint32_t* own_hashes,
                     Binding* bindings) const {
  constexpr size_t kAhead = 8;
  const DynamicSymbols& symbols = process_[referrer].elf->symbols();
  for (size_t at = 0; at < references.size(); ++at) {
    if (!own_hashes && at + 2 * kAhead < references.size()) {
      symbols.prefetch_entries(references[at + 2 * kAhead].symbol);
      symbols.prefetch_targets(references[at + kAhead].symbol);
    }
    const Reference& reference = references[at];
    bindings[at] = is_uncontested(referrer, own_hashes ? own_hashes[at] : own_hash_of(symbols, reference))
                       ? Binding{reference.symbol, reference.symbol, referrer, reference.kind}
                       : bind(referrer, reference);
  }
}

Binding Scope::bind(ObjectId referrer, const Reference& reference) const {
  const DynamicSymbols& symbols = process_[referrer].elf->symbols();
  Binding own{reference.symbol, reference.symbol, referrer, reference.kind};
  Symbol symbol = symbols[reference.symbol];
  if (symbol.is_local()) return own;
  HashedName name(symbol.name);
  const SymbolVersion* version = symbols.version(reference.symbol);
  bool stops_early = version && !version->file.empty() && process_.profile()->stops_at_named_file;
  Binding found = search(name, version, reference.kind,
                         stops_early ? process_.provider_of(referrer, version->file) : kNoObject);
  found.symbol = reference.symbol;
  if (symbol.visibility != STV_PROTECTED || is_musl_ || found.is_unique) return found;
  // A protected symbol binds to its own object. Only the program can stand in for it: by a PLT entry for its
  // address or, on some loaders, by a copy of its data.
  bool skips_copy = process_.profile()->shares_protected_data && is_programs_copy(found);
  ObjectId real_definer = search(name, version, skips_copy ? Reference::kCopy : Reference::kCall).definer;
  return real_definer != kNoObject && real_definer != referrer ? own : found;
}

}  // namespace ldproof
