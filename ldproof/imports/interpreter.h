// Which extension modules an interpreter takes.
#pragma once

#include "components/machine.h"
#include "loader/process.h"

namespace ldproof {

// The tag that an interpreter's own modules carry, such as "cpython-311"; empty if it cannot be told.
std::string interpreter_tag(const Machine& machine, const Process& python);
// For a file that the interpreter would pass over because of the tag in its name.
bool is_for_another_python(const Machine& machine, const Process& python, const std::string& module);
// "cpython-37m" from "cpython-37m-x86_64-linux-gnu".
std::string without_platform(const std::string& tag);

}  // namespace ldproof
