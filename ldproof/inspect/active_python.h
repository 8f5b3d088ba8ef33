// The Python that the user is working in.
#pragma once

#include "inspect/check.h"

namespace ldproof {

// `request.python`, or else the interpreter of the active environment. Throws InputError if there is none.
std::string active_python(const Machine& machine, const CheckRequest& request);
// The folders that hold all that it can import, beyond its standard library where that is the system's.
Strings folders_of_environment(const Machine& machine, const std::string& python,
                               const Environment& environment);

}  // namespace ldproof
