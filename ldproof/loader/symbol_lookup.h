// Which definition one reference gets from a list of objects.
#pragma once

#include <span>

#include "loader/process.h"

namespace ldproof {

class Scope {
 public:
  Scope(const Process& process, const std::vector<ObjectId>& members);

  // False if a member's symbols are unknown, so that a miss proves nothing.
  bool is_complete() const { return complete_; }
  // `definer` is kNoObject if nothing matches. A unique symbol is flagged, and left for the caller to fix.
  Binding bind(ObjectId referrer, const Reference& reference) const;
  // `own_hashes` may be null; see own_reference_hashes().
  void bind_all(ObjectId referrer, std::span<const Reference> references, const uint32_t* own_hashes,
                Binding* bindings) const;

 private:
  struct Member {
    BloomFilter bloom;
    const DynamicSymbols* symbols;
    ObjectId id;
  };

  void index_members();
  bool is_uncontested(ObjectId referrer, uint32_t own_hash) const;
  Binding search(const HashedName& name, const SymbolVersion* version, Reference::Kind kind,
                 ObjectId last = kNoObject) const;
  bool is_programs_copy(const Binding& binding) const;

  const Process& process_;
  std::vector<Member> members_;
  // For long scopes: each stored hash with the member that has it, sorted. Without it, the time would grow
  // with the product of libraries and symbols.
  std::vector<std::pair<uint32_t, uint32_t>> index_;
  std::vector<uint32_t> unindexed_;
  bool complete_ = true;
  bool is_musl_;
  bool prefers_strong_;
};

// As ElfFile::own_reference_hashes() keeps them.
std::vector<uint32_t> own_reference_hashes(const ElfFile& file);

// The entry of one table that satisfies a reference, by glibc's rules; 0 if there is none.
uint32_t match_definition(const DynamicSymbols& symbols, const HashedName& name, const SymbolVersion* version,
                          Reference::Kind kind = Reference::kCall);

}  // namespace ldproof
