#include "imports/interpreter.h"

#include <fmt/core.h>

#include "base/path.h"
#include "imports/python_layout.h"

namespace ldproof {

std::string without_platform(const std::string& tag) {
  return tag.substr(0, tag.find('-', tag.find('-') + 1));
}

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

}  // namespace ldproof
