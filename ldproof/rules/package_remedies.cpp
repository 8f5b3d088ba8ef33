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

std::vector<BrokenPin> add_broken_pins(const RuleContext& c, Diagnosis& diagnosis, ObjectId requester,
                                       const std::vector<ObjectId>& providers) {
  const Package* owner = c.package_of(requester);
  if (!owner) return {};
  std::vector<BrokenPin> pins = c.machine.packages.broken_pins(*owner);
  auto is_unrelated = [&](const BrokenPin& pin) {
    return std::ranges::none_of(providers, [&](ObjectId id) { return c.package_of(id) == pin.installed; });
  };
  if (!providers.empty()) std::erase_if(pins, is_unrelated);
  if (pins.empty()) return pins;
  diagnosis.causes.push_back({Cause::kMisfit, owner->record});
  Strings kept = {owner->name};
  for (const BrokenPin& pin : pins) {
    diagnosis.add_lasting_fact("pin", fmt::format("{} requires `{}`, but {} is installed", owner->label(),
                                                  pin.requirement.text, pin.installed->label()));
    add_unique(kept, pin.installed->pin());
    // conda takes a bare name as satisfied by whatever is installed.
    if (owner->manager == "conda" &&
        !version_meets(pin.installed->version, pin.requirement.versions, VersionScheme::kConda))
      kept[0] = owner->name + "!=" + owner->version;
  }
  // All of its pins at once, since packages such as pytorch and libtorch only move together.
  Strings wanted;
  for (const BrokenPin& pin : c.machine.packages.broken_pins(*owner))
    add_unique(wanted, pin.requirement.text);
  wanted.push_back(owner->pin());
  // This comes first because the pin shows that such a release exists. A fitting requester may not, yet.
  diagnosis.offer(package_remedy(
      c.machine, fmt::format("install the {} that {} was built for", pins[0].installed->name, owner->label()),
      *owner, InstallerCall::kInstall, wanted));
  diagnosis.offer(package_remedy(c.machine,
                                 fmt::format("or keep {}, and install the {} that fits it, if there is one",
                                             pins[0].installed->label(), owner->name),
                                 *owner, InstallerCall::kInstall, kept));
  return pins;
}

void add_rebuild_advice(const RuleContext& c, Diagnosis& diagnosis, ObjectId requester, ObjectId provider,
                        const std::string& flags) {
  const Package *owner = c.package_of(requester),
                *other = provider == kNoObject ? nullptr : c.package_of(provider);
  std::string against = "the libraries that are installed";
  if (provider != kNoObject) against = "this `" + c.name_of(provider) + "`";
  if (other && other != owner) against = other->label();
  std::string text =
      fmt::format("rebuild {} against {}{}", owner ? owner->name : "`" + c.name_of(requester) + "`", against,
                  flags.empty() ? "" : ", with " + flags);
  bool pip_can = owner && owner != other && owner->manager == "pip" && diagnosis.remedies.empty();
  if (pip_can) {
    diagnosis.offer(package_remedy(c.machine, text, *owner, InstallerCall::kBuildFromSource));
  } else {
    diagnosis.advise(text);
  }

  const ComponentRule* rule =
      provider == kNoObject ? nullptr : c.machine.components.rule(c.process[provider].lookup_path);
  const auto& needs = c.process[requester].needs;
  bool uses_gpu = std::ranges::any_of(
      needs, [](const Need& need) { return contains(need.name, "cuda") || contains(need.name, "hip"); });
  if (rule && rule->name == "torch" && !uses_gpu &&
      !c.machine.components.rule(c.process[requester].lookup_path) && !c.process[requester].elf->is_program())
    diagnosis.advise(
        "a CPU extension that is built against minic10 instead, from the same sources, works with "
        "every torch release",
        {"python", "-m", "minic10.build", "SOURCES...", "--name", "NAME", "-o", "DIR"});
}

}  // namespace ldproof
