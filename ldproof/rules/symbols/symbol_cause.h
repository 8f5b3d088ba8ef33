// Why one symbol is undefined: the search for where it went.
#pragma once

#include "rules/load/shadowing.h"

namespace ldproof {

struct SymbolCause {
  const char* code = "symbol-missing";
  ObjectId provider = kNoObject;  // the loaded library that has it, nearly has it, or ought to
  bool provider_is_certain = false;
  std::string other;  // the symbol that it nearly is, or the file that defines it
  std::optional<LosingCopy> copy;
};

class SymbolInquiry {
 public:
  SymbolInquiry(const Case& c, ObjectId requester);

  SymbolCause cause_of(const Failure& failure) const;
  // The requester's own dependencies, less the compiler's runtime.
  const std::vector<ObjectId>& suspects() const { return suspects_; }

 private:
  const std::vector<Symbol>& exports_of(ObjectId id) const;
  bool defines(const std::string& path, const Failure& failure) const;
  std::optional<SymbolCause> find_near_miss(const Failure& failure, std::string& elsewhere) const;
  std::optional<SymbolCause> find_hidden(const Failure& failure) const;
  std::optional<SymbolCause> find_unlinked(const Failure& failure) const;
  SymbolCause guess_provider(const Failure& failure) const;

  const Case& c_;
  ObjectId requester_;
  std::vector<ObjectId> closure_, scope_, suspects_;
  Lazy<std::vector<LosingCopy>> copies_;
  Lazy<Strings> nearby_;
  Memo<ObjectId, std::vector<Symbol>> exports_;
};

}  // namespace ldproof
