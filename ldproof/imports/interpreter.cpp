#include "imports/interpreter.h"

#include "base/path.h"
#include "elf/markers.h"
#include "imports/python_layout.h"

namespace ldproof {
namespace {

// The interpreter itself, or the libpython that it is a thin wrapper of.
const ElfFile* runtime_of(const System& system, const std::string& path) {
  const ElfFile* program = system.elf(path);
  if (!program) return nullptr;
  std::string prefix = dir_name(dir_name(system.files.realpath(path)));
  for (const Dependency& dependency : program->dynamic().dependencies) {
    std::string name = base_name(dependency.name);
    if (!name.starts_with("libpython3.")) continue;
    Strings places = {prefix + "/lib/" + name, prefix + "/lib64/" + name};
    for (std::string_view folder :
         words(program->dynamic().runpath.value_or(program->dynamic().rpath.value_or("")), ":"))
      places.push_back(join_path(folder, name));
    for (const LdCache::Entry& entry : system.cache("/etc/ld.so.cache").named(name))
      places.emplace_back(entry.path);
    for (const std::string& place : places)
      if (const ElfFile* library = system.elf(place)) return library;
  }
  return program;
}

// CPython: Python/dynload_shlib.c, _PyImport_DynLoadFiletab.
Strings suffixes_in(const ElfFile& runtime) {
  Strings suffixes;
  for (std::string_view start : {".cpython-3", ".abi3"}) {
    find_marker(runtime, ".rodata", start, [&](std::string_view rest) {
      rest = rest.substr(0, rest.find('\0'));
      if (rest.ends_with(".so") && !contains(rest, " "))
        add_unique(suffixes, std::string(start).append(rest));
      return false;
    });
  }
  if (!suffixes.empty()) suffixes.emplace_back(".so");
  std::ranges::sort(suffixes);
  return suffixes;
}

// "11" from "11-x86_64", and whether a "t" is among the flags that follow it.
void read_minor_version(std::string_view text, Interpreter& interpreter) {
  std::string_view minor = text.substr(0, text.find_first_not_of("0123456789"));
  if (minor.empty()) return;
  interpreter.version = "3." + std::string(minor);
  interpreter.is_free_threaded = text.substr(minor.size()).starts_with('t');
}

}  // namespace

std::string without_platform(const std::string& tag) {
  return tag.substr(0, tag.find('-', tag.find('-') + 1));
}

std::string Interpreter::tag() const {
  if (version.empty()) return "Python";
  return "cpython-3" + version.substr(2) + (is_free_threaded ? "t" : "");
}

bool Interpreter::takes_name(std::string_view file) const {
  ModuleName name(file);
  if (name.tag.empty() || suffixes.empty()) return true;
  // What stands before the tag, as in _ir.cu12.cpython-311-....so, is for a package that imports by path.
  return has(suffixes, "." + name.tag.substr(name.tag.rfind('.') + 1) + ".so");
}

Interpreter read_interpreter(const System& system, const std::string& path) {
  Interpreter interpreter{path};
  if (const ElfFile* runtime = runtime_of(system, path)) {
    interpreter.suffixes = suffixes_in(*runtime);
    find_marker(*runtime, ".rodata", "PyModExport",
                [&](std::string_view) { return interpreter.has_export_hook = true; });
  }
  // A wrapper script leaves only the name to go by.
  constexpr std::string_view kName = "python3.", kSuffix = ".cpython-3";
  if (std::string name = base_name(system.files.realpath(path)); name.starts_with(kName))
    read_minor_version(std::string_view(name).substr(kName.size()), interpreter);
  for (std::string_view suffix : interpreter.suffixes)
    if (suffix.starts_with(kSuffix)) read_minor_version(suffix.substr(kSuffix.size()), interpreter);
  return interpreter;
}

}  // namespace ldproof
