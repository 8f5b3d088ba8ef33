// Python's version numbers, and the clauses that select them.
#pragma once

#include <optional>
#include <string_view>

namespace ldproof {

// Nullopt unless both are valid versions.
std::optional<int> compare_pep440(std::string_view a, std::string_view b);
// Whether an installed release meets a clause such as ">=" "2.0a1". Nullopt where PEP 440 gives no answer.
std::optional<bool> meets_pep440(std::string_view version, std::string_view operation,
                                 std::string_view bound);

}  // namespace ldproof
