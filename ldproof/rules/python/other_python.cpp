// What Python's importer asks of an extension module, beyond what the loader does.
#include "rules/python/other_python.h"

#include "packages/python_layout.h"
#include "rules/remedies.h"

namespace ldproof {
namespace {

// "cpython-37m" from "cpython-37m-x86_64-linux-gnu".
std::string without_platform(const std::string& tag) {
  return tag.substr(0, tag.find('-', tag.find('-') + 1));
}

void check_init_function(Case& c, const Load& load) {
  const Object& module = c.process[load.root.object];
  ModuleName name(module.path);
  if (!module.elf || name.module.empty() || is_extension_module(*module.elf, module.path)) return;
  Strings others;
  for (const Symbol& symbol : module.elf->symbols().exports())
    if (contains(symbol.name, "PyInit_")) others.emplace_back(symbol.name);
  // ctypes opens plain libraries too, and may be built into the interpreter.
  bool is_meant_as_module = name.has_interpreter_tag() ? !others.empty() || !c.situation.may_be_unused
                                                       : !others.empty() && !name.module.starts_with("lib") &&
                                                             !c.situation.may_be_unused;
  std::string wanted = "PyInit_" + name.module;
  bool is_hidden = StaticSymbols(*module.elf).find(wanted).has_value();
  if (!(is_meant_as_module || is_hidden) ||
      (c.situation.observed && !c.situation.command_failed() && others.empty()))
    return;
  Severity severity =
      c.situation.observed && !c.situation.command_failed() ? Severity::kWarning : Severity::kError;
  Diagnosis& diagnosis = c.add(
      "python-init-missing", severity,
      fmt::format("`{}` does not export `{}`, which importing it calls", c.name_of(load.root.object), wanted),
      c.path_of(load.root.object));
  if (is_hidden || (!others.empty() && others[0].starts_with("_Z"))) {
    diagnosis.finding.evidence.push_back(labelled(
        "exists", is_hidden ? "`" + wanted + "`, but hidden" : symbol_list(others) + ", with C++ linkage"));
    diagnosis.remedies.push_back(
        advice("declare the function with PyMODINIT_FUNC, and keep it in the version script"));
  } else if (!others.empty()) {
    diagnosis.finding.evidence.push_back(labelled("exports", symbol_list(others)));
    diagnosis.remedies.push_back(advice(fmt::format(
        "name the module `{}` in its source (with torch: TORCH_EXTENSION_NAME), or name the file after `{}`",
        name.module, others[0].substr(others[0].find("PyInit_") + 7))));
  } else {
    diagnosis.remedies.push_back(
        advice("build in the source that defines the module; a library that only registers operators is "
               "opened with torch.ops.load_library or ctypes, not imported"));
  }
}

}  // namespace

std::string interpreter_tag(const Machine& machine, const Process& python) {
  for (ObjectId id : python.loads()[0].members) {
    const ComponentRule* rule = python[id].elf ? machine.components.rule(python[id].lookup_path) : nullptr;
    if (!rule || rule->name != "python") continue;
    // python3.13t and libpython3.7m.so carry the ABI flags that the version number lacks.
    std::string name = base_name(python[id].realpath);
    auto parts = split(std::string_view(name).substr(std::min(name.find('3'), name.size())), ".");
    if (parts.size() >= 2 && !parts[1].empty() && is_digit(parts[1][0]))
      return fmt::format("cpython-3{}", parts[1]);
    const auto& component = machine.components.identify(python[id].lookup_path);
    if (auto version = split(component->version, "."); version.size() >= 2)
      return fmt::format("cpython-{}{}", version[0], version[1]);
  }
  return "";
}

bool is_for_another_python(const Machine& machine, const Process& python, const std::string& module) {
  ModuleName name(module);
  std::string own = interpreter_tag(machine, python), theirs = without_platform(name.tag);
  // The "m" of old releases is not in the interpreter's file name, and a debug build loads release modules.
  return name.has_interpreter_tag() && !own.empty() && theirs != own && theirs != own + "m" &&
         theirs + "d" != own;
}

Diagnosis diagnose_other_python(const Machine& machine, const Process& python, const std::string& module) {
  std::string file = machine.files.real_entry(module), own = interpreter_tag(machine, python);
  const Package* owner = machine.packages.environment_owner(module);
  Diagnosis diagnosis{.finding = {"python-abi-mismatch", Severity::kError,
                                  fmt::format("`{}` is built for {}, so this {} reports no such module",
                                              base_name(file), without_platform(ModuleName(file).tag), own),
                                  file},
                      .causes = {"python " + (owner ? owner->record : dir_name(file))}};
  diagnosis.finding.evidence.push_back(labelled("python", python[0].realpath));
  diagnosis.remedies.push_back(
      reinstall_owner(machine, module)
          .value_or(advice("rebuild it with this Python, or run the Python that it was built for")));
  return diagnosis;
}

void check_python_modules(Case& c) {
  for (size_t i = std::max<size_t>(c.situation.first_judged_load, 1); i < c.process.loads().size(); ++i) {
    const Load& load = c.process.loads()[i];
    if (load.succeeded && !load.root.reused && c.is_python(load.caller)) check_init_function(c, load);
  }
}

}  // namespace ldproof
