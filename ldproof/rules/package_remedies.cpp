// Fixes that go through a package manager.
#include "packages/python_layout.h"
#include "rules/remedies.h"

namespace ldproof {
namespace {

// The last tool that changed the environment is the one that the user has.
std::string conda_tool(const Machine& machine, const std::string& prefix) {
  std::string history = machine.files.read(prefix + "/conda-meta/history").value_or(""), tool = "conda";
  for (std::string_view line : split(history, "\n"))
    if (auto parts = words(line); line.starts_with("# cmd:") && parts.size() > 2)
      tool = contains(parts[2], "micromamba")           ? "micromamba"
             : base_name(parts[2]).starts_with("mamba") ? "mamba"
                                                        : "conda";
  return tool;
}

Strings manager_line(const Machine& machine, const Package& package, const char* verb) {
  const std::string& location = package.database->location();
  if (package.manager == "dpkg") return {"sudo", "apt-get", verb};
  if (package.manager == "rpm") return {"sudo", "dnf", verb};
  if (package.manager == "conda") return {conda_tool(machine, location), verb, "-p", location};
  std::string python = interpreter_for(machine.files, location);
  // A uv environment has no pip.
  if (package.installer == "uv")
    return {"uv", "pip", verb, python.empty() ? "--target" : "--python", python.empty() ? location : python};
  return {python.empty() ? "python3" : python, "-m", "pip", verb};
}

}  // namespace

std::string install_command(const Machine& machine, const Package& near, const Strings& specifications,
                            const Strings& options) {
  Strings line = manager_line(machine, near, "install");
  line.insert(line.end(), options.begin(), options.end());
  line.insert(line.end(), specifications.begin(), specifications.end());
  return shell_line(line);
}

std::string reinstall_command(const Machine& machine, const Package& package) {
  if (package.manager == "rpm") return shell_line({"sudo", "dnf", "reinstall", package.name});
  if (package.manager == "dpkg") return install_command(machine, package, {package.name}, {"--reinstall"});
  if (package.manager == "conda")
    return install_command(machine, package, {package.pin() + "=" + package.build}, {"--force-reinstall"});
  return install_command(machine, package, {package.pin()}, {"--force-reinstall", "--no-deps"});
}

std::string uninstall_command(const Machine& machine, const Package& package) {
  Strings line = manager_line(machine, package, package.manager == "pip" ? "uninstall" : "remove");
  if (package.manager == "pip" && package.installer != "uv") line.emplace_back("-y");
  if (package.manager == "conda") line.emplace_back("--force");  // or its dependents would go too
  line.push_back(package.name);
  return shell_line(line);
}

std::optional<Remedy> reinstall_owner(const Machine& machine, const std::string& path) {
  const Package* owner = machine.packages.owner(path).package;
  if (!owner) return std::nullopt;
  return advice("reinstall " + owner->label(), reinstall_command(machine, *owner));
}

std::vector<BrokenPin> add_broken_pins(const Case& c, Diagnosis& diagnosis, ObjectId requester,
                                       const std::vector<ObjectId>& providers) {
  const Package* owner = c.package_of(requester);
  if (!owner) return {};
  std::vector<BrokenPin> pins = c.machine.packages.broken_pins(*owner);
  auto is_unrelated = [&](const BrokenPin& pin) {
    return std::none_of(providers.begin(), providers.end(),
                        [&](ObjectId id) { return c.package_of(id) == pin.installed; });
  };
  if (!providers.empty()) std::erase_if(pins, is_unrelated);
  if (pins.empty()) return pins;
  Strings kept = {owner->name};
  for (const BrokenPin& pin : pins) {
    diagnosis.finding.evidence.push_back(
        labelled("pin", fmt::format("{} requires `{}`, but {} is installed", owner->label(),
                                    pin.requirement.text, pin.installed->label())));
    add_unique(kept, pin.installed->pin());
    // conda takes a bare name as satisfied by whatever is installed.
    if (owner->manager == "conda" && !version_meets(pin.installed->version, pin.requirement.versions))
      kept[0] = owner->name + "!=" + owner->version;
  }
  // All of its pins at once, since packages such as pytorch and libtorch only move together.
  Strings wanted;
  for (const BrokenPin& pin : c.machine.packages.broken_pins(*owner))
    add_unique(wanted, pin.requirement.text);
  wanted.push_back(owner->pin());
  // This comes first because the pin shows that such a release exists. A fitting requester may not, yet.
  diagnosis.remedies.push_back(
      advice(fmt::format("install the {} that {} was built for", pins[0].installed->name, owner->label()),
             install_command(c.machine, *owner, wanted)));
  diagnosis.remedies.push_back(
      advice(fmt::format("or keep {}, and install the {} that fits it, if there is one",
                         pins[0].installed->label(), owner->name),
             install_command(c.machine, *owner, kept)));
  return pins;
}

void add_rebuild_advice(const Case& c, Diagnosis& diagnosis, ObjectId requester, ObjectId provider,
                        const std::string& flags) {
  const Package *owner = c.package_of(requester),
                *other = provider == kNoObject ? nullptr : c.package_of(provider);
  std::string against = other && other != owner ? other->label()
                        : provider == kNoObject ? "the libraries that are installed"
                                                : "this `" + c.name_of(provider) + "`";
  std::string text =
      fmt::format("rebuild {} against {}{}", owner ? owner->name : "`" + c.name_of(requester) + "`", against,
                  flags.empty() ? "" : ", with " + flags);
  bool pip_can = owner && owner != other && owner->manager == "pip" && diagnosis.remedies.empty();
  diagnosis.remedies.push_back(
      advice(text, !pip_can ? ""
                            : install_command(c.machine, *owner, {owner->pin()},
                                              {"--force-reinstall", "--no-deps", "--no-cache-dir",
                                               "--no-build-isolation", "--no-binary", owner->name})));

  const ComponentRule* rule =
      provider == kNoObject ? nullptr : c.machine.components.rule(c.process[provider].lookup_path);
  const auto& needs = c.process[requester].needs;
  bool uses_gpu = std::any_of(needs.begin(), needs.end(), [](const Need& need) {
    return contains(need.name, "cuda") || contains(need.name, "hip");
  });
  if (rule && rule->name == "torch" && !uses_gpu &&
      !c.machine.components.rule(c.process[requester].lookup_path) && !c.process[requester].elf->is_program())
    diagnosis.remedies.push_back(
        advice("a CPU extension that is built against minic10 instead, from the same sources, works with "
               "every torch release",
               "python -m minic10.build SOURCES... --name NAME -o DIR"));
}

}  // namespace ldproof
