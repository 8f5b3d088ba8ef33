// What a single word tells about being a secret, or about being none.
#pragma once

#include <string>
#include <string_view>

namespace ldproof {

constexpr std::string_view kMask = "***";

// Whether the value that goes with this flag, key or variable is a secret.
bool names_a_secret(std::string_view name);
// Whether it has the shape of a well-known kind of token.
bool looks_like_a_secret(std::string_view word);

// Whether it has only the characters of file names and identifiers.
bool is_plain(std::string_view word);
// The same, and no part of it looks generated.
bool is_plain_name(std::string_view word);
// As much of a value as is known to be harmless, with the rest masked. `name` is its flag or key, if any.
std::string harmless_part(std::string_view name, std::string_view value);

}  // namespace ldproof
