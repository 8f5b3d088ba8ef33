// Each package manager orders versions in its own way: 1.2.dfsg is before 1.2 for conda and after it for
// dpkg.
#pragma once

#include <string_view>

namespace ldproof {

enum class VersionScheme { kPython, kConda, kDpkg, kRpm };

VersionScheme version_scheme_of(std::string_view manager);
// Below, at or above zero. Text that is no PEP 440 version is ordered by its runs of digits and letters.
int compare_versions(std::string_view a, std::string_view b, VersionScheme scheme);

}  // namespace ldproof
