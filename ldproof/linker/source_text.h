// DWARF says where an inline function was written, and machine code differs with every flag. Only the
// source can show that two definitions differ.
#pragma once

#include "linker/debug_info.h"

namespace ldproof {

// The function's tokens from its opening brace to the closing one, without comments, blanks or the names
// of its parameters. nullopt if no such definition starts at the recorded place, as with one from a macro.
std::optional<Strings> function_body(std::string_view source, const EntityDefinition& function);

}  // namespace ldproof
