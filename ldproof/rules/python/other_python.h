#pragma once

#include "findings/process_evidence.h"

namespace ldproof {

// The tag that an interpreter's own modules carry, such as "cpython-311"; empty if it cannot be told.
std::string interpreter_tag(const Machine& machine, const Process& python);
// For a file that the interpreter would pass over because of the tag in its name.
bool is_for_another_python(const Machine& machine, const Process& python, const std::string& module);
Diagnosis diagnose_other_python(const Machine& machine, const Process& python, const std::string& module);

}  // namespace ldproof
