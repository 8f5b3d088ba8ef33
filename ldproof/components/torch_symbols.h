// Which torch releases export a symbol. The table is torch_symbols.txt, which torch_symbols.py writes.
#pragma once

#include <span>

#include "components/built_for.h"

namespace ldproof {

// By its namespace or prefix.
bool is_torch_symbol(std::string_view name);
bool is_in_torch_table(std::string_view name);
// The releases that have each of these names that the table knows. Nullopt if it knows none, or if no release
// has them all, as for a build between two releases.
std::optional<TorchRange> date_by_torch_symbols(std::span<const std::string_view> names);

}  // namespace ldproof
