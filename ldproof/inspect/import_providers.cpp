// What is already in the process when a library is loaded: the files that bring its libraries and its
// symbols.
#include "base/path.h"
#include "elf/markers.h"
#include "imports/python_layout.h"
#include "inspect/import_context.h"

namespace ldproof {

// Whether the other file's package is imported when this one's is: it is the same, required, or named.
bool ImportContext::is_imported_with(const std::string& path, const std::string& other) const {
  const std::string &own = graph_.top_folder(path), &theirs = graph_.top_folder(other);
  if (own == theirs) return true;
  if (theirs.empty()) return false;
  const Package* owner = machine_.packages.environment_owner(path);
  if (owner && machine_.packages.depends_on(*owner, machine_.packages.environment_owner(other))) return true;
  // A file outside any package has no sources to ask, and its user imports what it needs.
  if (!owner && !machine_.files.is_file(own + "/__init__.py")) return true;
  return graph_.imports(own, base_name(theirs));
}

Strings ImportContext::folders_imported_with(const std::string& path, const LibraryIndex& libraries) const {
  Strings folders = {graph_.top_folder(path)};
  for (const std::string& top : libraries.top_folders()) {
    // Several wheels may share one top folder, as NVIDIA's do.
    const Strings& files = libraries.in_top_folder(top);
    if (top != folders[0] &&
        std::ranges::any_of(files, [&](const std::string& other) { return is_imported_with(path, other); }))
      folders.push_back(top);
  }
  return folders;
}

// The file whose loading brings in a library that the target cannot find by itself; empty if there is none.
std::string ImportContext::find_earlier_import(const Target& target, const Python& python,
                                               const std::string& name) const {
  const LibraryIndex& libraries = libraries_around(target.path, &python);
  Strings copies = libraries.answering_to(name);
  if (copies.empty()) return "";
  auto module_that_loads_it = [&](const std::string& top, size_t most) -> std::string {
    for (const std::string& path : libraries.in_top_folder(top)) {
      const ElfFile* file = machine_.system.elf(path);
      if (!file || !is_extension_module(*file, path)) continue;
      if (closure_of(path, python).names.contains(name)) return path;
      if (!--most) break;
    }
    return "";
  };
  const Package* owner = machine_.packages.environment_owner(target.path);
  std::string key =
      join({python.interpreter.path, graph_.top_folder(target.path), owner ? owner->record : "", name}, "\n");
  const std::string& found = earlier_imports_.get(key, [&]() -> std::string {
    // Nearly always it is a module of the library's own package. Finding the others takes every source file.
    for (const std::string& copy : copies) {
      if (!is_imported_with(target.path, copy)) continue;
      const std::string& top = graph_.top_folder(copy);
      size_t most = 1;
      if (top == graph_.top_folder(target.path)) most = SIZE_MAX;
      if (std::string module = module_that_loads_it(top, most); !module.empty()) return module;
    }
    Strings folders = folders_imported_with(target.path, libraries);
    for (size_t most : {size_t{1}, SIZE_MAX})
      for (const std::string& top : folders)
        if (std::string module = module_that_loads_it(top, most); !module.empty()) return module;
    // Python code can also preload a library by name, as torch does for the CUDA wheels.
    std::string_view stem = LibraryName(name).stem;
    bool is_named = graph_.names_library(folders[0], stem) ||
                    std::ranges::any_of(
                        folders, [&](const std::string& top) { return graph_.mentions_at_top(top, stem); });
    for (const std::string& copy : copies)
      if (is_named && is_imported_with(target.path, copy)) return copy;
    return "";
  });
  if (!found.empty() || target.kind != Target::kLibrary || reliance_on(target) != Reliance::kNone)
    return found;
  // Whatever opens a library that the sources do not name may see to its needs too.
  auto related = std::ranges::find_if(
      copies, [&](const std::string& copy) { return is_imported_with(target.path, copy); });
  return related == copies.end() ? "" : *related;
}

// A library of the same tree that some file there opens by name, as a JDK's launcher opens libjvm.so before
// any library that needs it. Empty if there is none.
std::string ImportContext::find_opened_host(const Target& target, const std::string& name) const {
  constexpr size_t kMostFiles = 400, kMostBytes = 1 << 20;
  if (target.kind != Target::kLibrary || target.is_named) return "";
  const LibraryIndex& libraries = libraries_around(target.path, nullptr);
  std::string tree = dir_name(dir_name(machine_.files.real_entry(target.path)));
  return opened_hosts_.get(tree + "\n" + name, [&]() -> std::string {
    Strings copies = libraries.answering_to(name);
    std::erase_if(copies, [&](const std::string& copy) { return !is_under(copy, tree); });
    if (copies.empty()) return "";
    for (const std::string& path : libraries.under(tree, kMostFiles)) {
      const ElfFile* file = machine_.system.elf(path);
      if (!file || file->soname() == name ||
          std::ranges::count(file->dynamic().dependencies, name, &Dependency::name))
        continue;
      bool names_it = false;
      find_marker(
          *file, ".rodata", name, [&](std::string_view) { return names_it = true; }, kMostBytes);
      if (names_it) return copies[0];
    }
    return "";
  });
}

Strings ImportContext::find_hosts(const Target& target, const Python* python, const Process& process) const {
  auto undefined = failures_of(process, 0, Failure::kUndefined);
  if (undefined.empty() || target.kind == Target::kProgram) return {};
  const LibraryIndex& libraries = libraries_around(target.path, python);
  const Package* owner = machine_.packages.environment_owner(target.path);
  bool is_plugin = target.kind == Target::kLibrary && (owner || !target.is_named);
  std::vector<HashedName> names;
  names.reserve(undefined.size());
  for (const Failure* failure : undefined) names.emplace_back(failure->name);
  std::set<std::string> definers = libraries.defining_any(names);
  // Another copy of a library that it links is a rival, not a host.
  auto is_rival = [&](const std::string& path) {
    return std::ranges::any_of(process.objects(), [&](const Object& object) {
      return object.elf == machine_.system.elf(path) ||
             LibraryName(object.path).stem == LibraryName(path).stem;
    });
  };
  std::erase_if(definers, is_rival);

  Strings hosts;
  if (is_plugin) {
    for (const std::string& path : definers)
      if (!owner || machine_.packages.depends_on(*owner, machine_.packages.environment_owner(path)))
        hosts.push_back(path);
    // Any host has the C library, and plugins often count on that.
    for (const char* name : {"libc.so.6", "libm.so.6"})
      for (const Candidate& runtime : process.all_candidates(0, name))
        if (runtime.verdict == Verdict::kChosen && machine_.system.elf(runtime.path) &&
            !is_rival(runtime.path))
          hosts.push_back(runtime.path);
    return hosts;
  }
  if (!python || definers.empty()) return {};
  // A module counts on the libraries that a package it imports is seen to make global.
  for (const std::string& top : folders_imported_with(target.path, libraries)) {
    if (!graph_.mentions_at_top(top, "RTLD_GLOBAL")) continue;
    for (const std::string& library : libraries.in_top_folder(top))
      if (graph_.mentions_at_top(top, LibraryName(library).stem))
        for (const std::string& member : closure_of(library, *python).members)
          if (machine_.system.elf(member) && !is_rival(member)) add_unique(hosts, member);
  }
  // One that only native code imports is a bridge to another package, and waits until that is in use.
  if (owner && reliance_on(target) == Reliance::kNone && has_other_modules(target, python))
    for (const std::string& path : definers)
      if (machine_.packages.environment_owner(path) != owner) add_unique(hosts, path);
  return hosts;
}

}  // namespace ldproof
