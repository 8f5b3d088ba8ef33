// Copies of a library that lost to the one that was loaded.
#pragma once

#include "rules/context.h"

namespace ldproof {

struct LosingCopy {
  ObjectId requester = kNoObject;
  const Need* need = nullptr;  // its `object` is the winner
  std::string path;
  std::string place;  // "the RUNPATH of `app`"
};

// For each dependency of an object, direct or not: the other builds that it could have had, the most
// intended first.
std::vector<LosingCopy> losing_copies_below(const RuleContext& c, ObjectId requester);
// The same for one need.
std::vector<LosingCopy> losing_copies_of(const RuleContext& c, ObjectId requester, const Need& need);
// A library-shadowed finding: how the winner won, and what would turn it round.
Diagnosis& add_shadowing(RuleContext& c, Severity severity, const LosingCopy& copy, std::string message,
                         std::string_view merit = "");

}  // namespace ldproof
