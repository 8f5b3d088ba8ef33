// What a binary was built for, as far as its own bytes tell.
#pragma once

#include <optional>

#include "base/text.h"

namespace ldproof {

// Minor releases, such as "2.3". An empty end is open: it lies beyond the releases that ldproof knows.
struct TorchRange {
  std::string min, max;

  bool starts_after(std::string_view version) const;
  bool ends_before(std::string_view version) const;
  bool holds(std::string_view version) const { return !starts_after(version) && !ends_before(version); }
  bool is_open() const { return min.empty() && max.empty(); }
  // "2.9", "2.3 to 2.7", "2.10 or later".
  std::string text() const;
};

struct BuiltFor {
  std::optional<TorchRange> torch;  // the releases that have all the torch symbols that it needs
  std::optional<int64_t> cuda;      // the major
  std::optional<bool> cxx11_abi;
  std::optional<int64_t> numpy;  // the major of the headers; a build for 2 also runs under 1
};

}  // namespace ldproof
