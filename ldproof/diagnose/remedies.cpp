#include "diagnose/remedies.h"

#include "packages/python_layout.h"

namespace ldproof {
namespace {

Strings list_variable(const Case& c, const char* name, std::string_view separators) {
  std::string_view value = variable(c.process.launch().environment, name);
  auto pieces = value.empty() ? std::vector<std::string_view>() : split(value, separators);
  return {pieces.begin(), pieces.end()};
}

Remedy set_list(const Case& c, std::string text, const char* name, const Strings& elements,
                const std::string& intended = "") {
  std::optional<std::string> value;
  if (!elements.empty()) value = elements.size() == 1 && elements[0].empty() ? "." : join(elements, ":");
  std::string line =
      value ? fmt::format("export {}={}", name, shell_quote(*value)) : fmt::format("unset {}", name);
  Change change{.env = {{name, value}}, .intended = intended};
  // The user's own setting would not arrive, so the fix has no `env` for a machine to apply.
  if (!c.situation.has_users_environment)
    return {{text + ", where the environment of `" + c.name_of(0) + "` is set", line}, change};
  return {{std::move(text), line, change.env}, change};
}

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

Remedy add_to_library_path(const Case& c, const std::string& folder, Place place) {
  Strings entries = list_variable(c, "LD_LIBRARY_PATH", ":;");
  std::erase(entries, folder);
  bool alone = entries.empty();
  entries.insert(place == Place::kFirst ? entries.begin() : entries.end(), folder);
  return set_list(
      c,
      fmt::format(fmt::runtime(place == Place::kLast || alone ? "add `{}` to LD_LIBRARY_PATH"
                                                              : "put `{}` first on LD_LIBRARY_PATH"),
                  folder),
      "LD_LIBRARY_PATH", entries);
}

Remedy remove_from_library_path(const Case& c, const std::string& entry) {
  Strings entries = list_variable(c, "LD_LIBRARY_PATH", ":;");
  // The same folder may be there under several spellings.
  std::erase_if(entries, [&](const std::string& other) {
    return other == entry ||
           c.machine.files.realpath(c.absolute(other)) == c.machine.files.realpath(c.absolute(entry));
  });
  return set_list(c,
                  entry.empty()
                      ? "remove the empty entry, which means the working directory, from LD_LIBRARY_PATH"
                      : fmt::format("remove `{}` from LD_LIBRARY_PATH", entry),
                  "LD_LIBRARY_PATH", entries);
}

Remedy preload(const Case& c, const std::string& path, const std::string& purpose) {
  Strings entries = list_variable(c, "LD_PRELOAD", " :");
  std::string file = c.machine.files.real_entry(path);
  entries.push_back(file);
  return set_list(c, fmt::format("preload `{}`, {}", file, purpose), "LD_PRELOAD", entries,
                  c.machine.files.realpath(path));
}

Remedy stop_preloading(const Case& c, const std::string& name) {
  Strings entries = list_variable(c, "LD_PRELOAD", " :");
  if (!std::erase(entries, name)) return advice(fmt::format("remove `{}` from /etc/ld.so.preload", name));
  std::erase(entries, "");
  return set_list(c, fmt::format("remove `{}` from LD_PRELOAD", name), "LD_PRELOAD", entries);
}

std::optional<Remedy> add_run_path(const Case& c, ObjectId id, const std::string& folder) {
  const Object& object = c.process[id];
  if (!object.elf || c.machine.packages.owner(object.lookup_path).package) return std::nullopt;
  std::string way = relative_path(folder, c.machine.files.realpath(object.origin));
  std::string entry = way == "." ? "$ORIGIN" : way.starts_with("../../../") ? folder : "$ORIGIN/" + way;
  // patchelf writes a DT_RUNPATH unless told otherwise, which would cancel every inherited RPATH.
  Strings line = {"patchelf", "--add-rpath", entry, object.realpath};
  if (!object.has_runpath()) line.insert(line.begin() + 1, "--force-rpath");
  return Remedy{{fmt::format("give `{}` that run path, when linking with {} or afterwards", c.name_of(id),
                             shell_quote("-Wl,-rpath," + entry)),
                 shell_line(line)},
                Change{.added_run_paths = {{object.realpath, entry}}}};
}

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
