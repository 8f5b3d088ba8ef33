// The condition on a wheel's requirement: `sys_platform == "win32" and python_version < "3.9"`.
#pragma once

#include <string_view>

namespace ldproof {

// False only if the marker cannot hold on Linux under this Python, such as "3.11"; that may be empty.
bool marker_may_hold(std::string_view marker, std::string_view python_version);

}  // namespace ldproof
