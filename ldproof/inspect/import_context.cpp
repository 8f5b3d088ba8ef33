#include "inspect/import_context.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/path.h"
#include "imports/python_layout.h"

namespace ldproof {
namespace {

// The object whose code calls dlopen on an import: libpython, where there is one.
std::string importer_in(const Machine& machine, const Process& python) {
  for (ObjectId id : python.load_order())
    if (const ComponentRule* rule = machine.components.rule(python[id].lookup_path);
        id && rule && rule->name == "python")
      return python[id].path;
  return "";
}

// The object that --dlopen's from= names.
std::string resolve_caller(const Process& process, const std::string& name) {
  if (name.empty() || process.loaded(name) != kNoObject) return name;
  for (ObjectId id : process.load_order())
    if (base_name(process[id].path) == name || process[id].realpath == process.system().files.realpath(name))
      return process[id].path;
  // After a failed load its absence is that fault's doing.
  if (std::all_of(process.loads().begin(), process.loads().end(),
                  [](const Load& load) { return load.succeeded; }))
    throw InputError(fmt::format("--dlopen: the caller `{}` is not loaded by then", name));
  return "";
}

std::vector<const Failure*> failures_of(const Process& process, size_t first_load, Failure::Kind kind) {
  std::vector<const Failure*> found;
  for (size_t i = first_load; i < process.loads().size(); ++i)
    for (const Failure& failure : process.loads()[i].failures)
      if (failure.kind == kind && !failure.is_ignored) found.push_back(&failure);
  return found;
}

}  // namespace

std::string resolve_interpreter(const Machine& machine, const std::string& given,
                                const Environment& environment) {
  const FileSystem& files = machine.files;
  std::string path = files.status(given).error ? machine.system.find_program(given, environment) : given;
  for (const char* name : {"/bin/python3", "/bin/python"})
    if (files.is_folder(given) && files.is_file(given + name)) path = given + name;
  if (files.is_folder(path)) path = interpreter_for(files, path);
  const Binary& binary = machine.system.binary(path.empty() ? given : path);
  if (binary.elf && binary.elf->is_program()) return files.real_entry(path);
  throw InputError(
      fmt::format("--python: `{}` is no interpreter ({}); `python -c 'import sys; print(sys.executable)'` "
                  "prints the real one",
                  given, binary.elf ? "it is a library" : binary.problem));
}

ImportContext::ImportContext(const Machine& machine, const CheckRequest& request,
                             const std::vector<Target>& targets)
    : machine_(machine), request_(request), targets_(targets), sources_(machine.files) {}

std::string ImportContext::find_interpreter(const std::string& path) const {
  if (!request_.python.empty()) return request_.python;
  std::string found =
      interpreter_paths_.get(dir_name(path), [&] { return interpreter_for(machine_.files, path); });
  // A module outside any environment names its Python in its tag.
  if (std::string tag = ModuleName(path).tag; found.empty() && tag.starts_with("cpython-3")) {
    std::string name = "python3." + std::string(split(tag, "-")[1].substr(1));
    for (auto folder : words(variable(request_.environment, "PATH"), ":"))
      if (found.empty() && machine_.system.elf(join_path(folder, name))) found = join_path(folder, name);
  }
  return found;
}

const Process* ImportContext::python_for(const std::string& path) const {
  std::string interpreter = find_interpreter(path);
  return interpreters_
      .get(interpreter,
           [&]() -> std::unique_ptr<const Process> {
             const ElfFile* file = machine_.system.elf(interpreter);
             if (!file || file->interpreter().empty()) return nullptr;
             return std::make_unique<Process>(machine_.system, Launch{interpreter, request_.environment},
                                              request_.depth);
           })
      .get();
}

std::shared_ptr<Process> ImportContext::simulate(const Target& target, const Process* python,
                                                 const std::vector<OpenCall>& before) const {
  std::shared_ptr<Process> process;
  if (python) {
    process = std::make_shared<Process>(*python);
    for (const OpenCall& call : before) process->open(call);
    process->open({machine_.files.absolute(target.path), importer_in(machine_, *python)});
  } else {
    bool secure = target.kind == Target::kProgram && machine_.system.runs_secure(target.path);
    process = std::make_shared<Process>(
        machine_.system, Launch{target.path, request_.environment, "", secure}, request_.depth);
  }
  for (OpenCall call : request_.dlopens) {
    call.caller = resolve_caller(*process, call.caller);
    process->open(call);
  }
  process->settle();
  return process;
}

const Strings& ImportContext::libraries_around(const std::string& path, const Process* python) const {
  std::vector<const Database*> databases = machine_.packages.databases_around(path);
  for (const std::string& site :
       python ? site_folders_of_interpreter(machine_.files, python->launch().program) : Strings())
    for (const Database* database : machine_.packages.databases_around(site)) add_unique(databases, database);
  std::string key;
  for (const Database* database : databases) key += database->location() + ":";
  return libraries_.get(key, [&] {
    Strings all;
    for (const Target& target : targets_) all.push_back(machine_.files.real_entry(target.path));
    for (const Database* database : databases)
      for (const Claim& claim : database->libraries())
        if (machine_.files.is_file(claim.path)) all.push_back(claim.path);
    // The shallowest module of a package is the one that its import loads.
    auto order = [](const std::string& file) {
      return std::tuple(std::count(file.begin(), file.end(), '/'), std::string_view(file));
    };
    std::sort(all.begin(), all.end(), [&](const auto& a, const auto& b) { return order(a) < order(b); });
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
  });
}

// The top-level packages that are imported when the file's own is: itself, what it requires, what it names.
Strings ImportContext::related_folders(const std::string& path, const Strings& libraries) const {
  const Package* owner = machine_.packages.environment_owner(path);
  std::string own = sources_.top_folder(path);
  Strings related = {own}, seen = {own, ""};
  for (const std::string& library : libraries) {
    std::string folder = sources_.top_folder(library);
    if (has(related, folder) || folder.empty()) continue;
    bool is_required = owner && has(machine_.packages.with_requirements(*owner),
                                    machine_.packages.environment_owner(library));
    // A file outside any package has no sources to ask, and its user imports what it needs.
    bool is_imported = add_unique(seen, folder) &&
                       ((!owner && !machine_.files.is_file(own + "/__init__.py")) ||
                        sources_.imports(own, base_name(folder)) != PythonSources::Import::kNever);
    if (is_required || is_imported) related.push_back(folder);
  }
  return related;
}

const Process& ImportContext::closure_of(const std::string& path, const Process* python) const {
  return *closures_.get(python->launch().program + ":" + path, [&] {
    auto process = std::make_unique<Process>(*python);
    process->open({.name = path, .as_context = true});
    return process;
  });
}

// The file whose loading brings in a library that the target cannot find by itself; empty if there is none.
std::string ImportContext::find_opener(const Target& target, const Process* python,
                                       const std::string& name) const {
  const Strings& libraries = libraries_around(target.path, python);
  auto answers = [&](const std::string& file) {
    return base_name(file) == name && machine_.system.elf(file) &&
           machine_.system.elf(file)->soname() == name;
  };
  if (std::none_of(libraries.begin(), libraries.end(), answers)) return "";
  Strings folders = related_folders(target.path, libraries);
  auto is_related = [&](const std::string& file) { return has(folders, sources_.top_folder(file)); };
  for (const std::string& module : libraries) {
    const ElfFile* file = is_related(module) ? machine_.system.elf(module) : nullptr;
    if (!file || file == machine_.system.elf(target.path) || !is_extension_module(*file, module)) continue;
    if (closure_of(module, python).loaded(name) != kNoObject) return module;
  }
  // Python code can also preload a library by name, as torch does for the CUDA wheels.
  for (const std::string& library : libraries) {
    if (!answers(library) || !is_related(library)) continue;
    auto names_it = [&](const std::string& folder) {
      return sources_.mentions(folder, LibraryName(name).stem, folder != folders[0]);
    };
    if (std::any_of(folders.begin(), folders.end(), names_it) ||
        (target.kind == Target::kLibrary && may_be_unused(target)))
      return library;
  }
  return "";
}

Strings ImportContext::find_hosts(const Target& target, const Process* python, const Process& process) const {
  auto undefined = failures_of(process, 0, Failure::kUndefined);
  if (undefined.empty() || target.kind == Target::kProgram) return {};
  const Strings& libraries = libraries_around(target.path, python);
  const Package* owner = machine_.packages.environment_owner(target.path);
  Strings candidates;
  if (target.kind == Target::kLibrary && (owner || !target.is_named)) {
    for (const std::string& library : libraries)
      if (!owner ||
          has(machine_.packages.with_requirements(*owner), machine_.packages.environment_owner(library)))
        candidates.push_back(library);
    // Any host has the C library, and plugins often count on that.
    for (const char* name : {"libc.so.6", "libm.so.6"})
      for (const Candidate& runtime : process.all_candidates(0, name))
        if (runtime.verdict == Verdict::kChosen) candidates.push_back(runtime.path);
  } else if (python) {
    // A module counts only on libraries that a package it imports is seen to make global.
    for (const std::string& folder : related_folders(target.path, libraries)) {
      for (const std::string& library :
           sources_.mentions(folder, "RTLD_GLOBAL", true) ? libraries : Strings()) {
        if (!is_under(library, folder) || !sources_.mentions(folder, LibraryName(library).stem, true))
          continue;
        const Process& global = closure_of(library, python);
        for (ObjectId id : global.loads().back().members) add_unique(candidates, global[id].lookup_path);
      }
    }
  }
  std::vector<HashedName> names;
  names.reserve(undefined.size());
  for (const Failure* failure : undefined) names.emplace_back(failure->name);
  std::erase_if(candidates, [&](const std::string& path) {
    const ElfFile* file = machine_.system.elf(path);
    // Another copy of a library that it links is a rival, not a host.
    auto is_twin = [&](const Object& object) {
      return object.elf == file || LibraryName(object.path).stem == LibraryName(path).stem;
    };
    try {
      return !file || std::none_of(names.begin(), names.end(), [&](const HashedName& name) {
        return file->symbols().find(name).has_value();
      }) || std::any_of(process.objects().begin(), process.objects().end(), is_twin);
    } catch (const Malformed&) {
      return true;
    }
  });
  return candidates;
}

bool ImportContext::may_be_unused(const Target& target) const {
  if (target.is_named) return false;
  std::string folder = sources_.top_folder(target.path);
  // The standard library imports none of its optional modules by itself.
  if (target.kind == Target::kModule && contains(target.path, "/lib-dynload/")) return true;
  // A packager ships what some users need. A plain tree has nobody to vouch for it.
  if (!machine_.packages.owner(target.path).package) return false;
  if (target.kind == Target::kProgram)
    return !site_folder_of(machine_.files, dir_name(target.path)).empty() ||
           !base_name(target.path).starts_with("python");
  if (target.kind == Target::kLibrary)
    return !sources_.mentions(folder, std::string(LibraryName(target.path).stem) + ".so", true);
  // A package's only module is its point, however carefully it is imported.
  auto is_sibling = [&](const Target& other) {
    return other.kind == Target::kModule && other.path != target.path && is_under(other.path, folder);
  };
  return !folder.empty() && std::any_of(targets_.begin(), targets_.end(), is_sibling) &&
         sources_.imports(folder, ModuleName(target.path).module) == PythonSources::Import::kGuarded;
}

ProcessEvidence ImportContext::evidence_for(const Target& target) const {
  constexpr size_t kMostOpeners = 32;
  bool is_for_python = target.kind == Target::kModule ||
                       (target.kind == Target::kLibrary && target.is_named && !request_.python.empty());
  if (target.kind == Target::kLibrary && request_.depth == Depth::kSymbols)
    is_for_python |= ModuleName(target.path).has_interpreter_tag();
  const Process* python = is_for_python ? python_for(target.path) : nullptr;
  std::shared_ptr<Process> process = simulate(target, python, {});

  auto has_failures = [&] {
    return std::any_of(process->loads().begin(), process->loads().end(),
                       [](const Load& load) { return !load.failures.empty(); });
  };
  ProcessEvidence evidence{.backends_optional = !target.is_named};
  if (has_failures()) {
    // Any library in a Python package is loaded into an interpreter, one way or another.
    auto undefined = failures_of(*process, 0, Failure::kUndefined);
    bool wants_python =
        std::any_of(undefined.begin(), undefined.end(),
                    [](const Failure* failure) { return is_python_api(failure->name); }) ||
        !site_folder_of(machine_.files, dir_name(machine_.files.real_entry(target.path))).empty();
    if (!python && target.kind == Target::kLibrary && wants_python) {
      python = python_for(target.path);
      if (python) process = simulate(target, python, {});
    }
    std::vector<OpenCall> before;
    for (size_t known = kMostOpeners; python && before.size() != known && before.size() < kMostOpeners;) {
      known = before.size();
      for (const Failure* failure : failures_of(*process, 1 + known, Failure::kNotFound)) {
        std::string opener = before.size() > known ? "" : find_opener(target, python, failure->name);
        if (!opener.empty() && std::none_of(before.begin(), before.end(),
                                            [&](const OpenCall& call) { return call.name == opener; }))
          before.push_back({.name = opener, .as_context = true});
      }
      if (before.size() != known) process = simulate(target, python, before);
    }
    evidence.first_judged_load = before.empty() ? 0 : 1 + before.size();
    evidence.hosts = find_hosts(target, python, *process);
    evidence.may_be_unused = has_failures() && may_be_unused(target);
    evidence.host_unknown = target.kind == Target::kLibrary &&
                            (!target.is_named || machine_.packages.environment_owner(target.path));
  }
  evidence.process = std::move(process);
  return evidence;
}

}  // namespace ldproof
