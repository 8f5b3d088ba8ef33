// Why each undefined reference is undefined.
#pragma once

#include "rules/link/nearby.h"

namespace ldproof::linking {

struct Reason {
  enum Kind : uint8_t {
    kUnknown,
    kOrder,         // `input` has it, and comes too early
    kNotLinked,     // `provider` has it, and is not on the line
    kNotReachable,  // `provider` has it, and the library that needs that file cannot find it
    kHidden,        // `provider` does not export it
    kStatic,        // `provider` keeps it to one unit
    kStringAbi,
    kLinkage,
    kSignature,
  };

  std::string symbol;
  std::string requester;       // as it is shown
  std::string requester_path;  // empty if the model sees no reference
  Kind kind = kUnknown;
  std::string provider, provider_path;
  const Input* input = nullptr;
  std::string dependent;  // the linked library that itself needs `provider`
  std::string similar;    // the symbol that exists in its place
};

std::vector<Reason> explain_undefined(const Link& link, const Strings& undefined);

}  // namespace ldproof::linking
