// Fixes that go through a package manager.
#include "rules/remedies.h"

namespace ldproof {

Remedy package_remedy(const Machine& machine, std::string goal, const Package& package,
                      InstallerCall::Verb verb, Strings specifications) {
  return {PackageOperation{std::move(goal),
                           {installer_call(machine.files, package, verb, std::move(specifications))}}};
}

Remedy reinstall_owner(const Machine& machine, const std::string& path, std::string otherwise) {
  const Package* owner = machine.packages.owner(path).package;
  if (!owner || !owner->has_installer) return advice(std::move(otherwise));
  return package_remedy(machine, "reinstall " + owner->label(), *owner, InstallerCall::kReinstall);
}

}  // namespace ldproof
