// A declared dependency: a wheel's Requires-Dist or a conda package's "depends".
#pragma once

#include <string>
#include <string_view>

#include "packages/version_order.h"

namespace ldproof {

struct Requirement {
  std::string text;      // as written, without its marker
  std::string name;      // normalised
  std::string versions;  // ">=2.1,<3", with "|" between alternatives
  std::string build;     // conda's build pattern
  bool only_for_extra = false;
  VersionScheme scheme = VersionScheme::kPython;

  // Whether it names one release, as `==2.5.1` does and `==2.5.*` does not.
  bool is_exact() const;
  // The first version that it names; empty if there is none.
  std::string_view first_bound() const;
  bool accepts(std::string_view version, std::string_view build_string = "") const;
};

// Lower case, with runs of "-", "_" and "." as one "-".
std::string normalise_package_name(std::string_view name);
Requirement parse_pip_requirement(std::string_view text);
Requirement parse_conda_requirement(std::string_view text);
// Whether the text is like "nccl", "nccl>=2.22" or "torch>=2.5,<3".
bool is_plain_requirement(std::string_view text);
// Whether it is like "*/stubs/*" or "libgomp*", and so no requirement.
bool is_path_pattern(std::string_view text);
bool version_meets(std::string_view version, std::string_view versions, VersionScheme scheme);

}  // namespace ldproof
