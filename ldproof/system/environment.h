// Environment variables as a process received them.
#pragma once

#include <map>
#include <string>

#include "base/text.h"

namespace ldproof {

using Environment = std::map<std::string, std::string, std::less<>>;

// From NAME=VALUE entries. The last of a repeated name wins, as it does for the loader.
Environment parse_environment(const Strings& entries);
Environment own_environment();
// Empty when unset.
std::string_view variable(const Environment& environment, std::string_view name);
// One setting of GLIBC_TUNABLES.
std::optional<std::string_view> tunable(const Environment& environment, std::string_view name);
std::optional<uint64_t> numeric_tunable(const Environment& environment, std::string_view name);

}  // namespace ldproof
