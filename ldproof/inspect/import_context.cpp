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

bool has_failures(const Process& process) {
  return std::ranges::any_of(process.loads(), [](const Load& load) { return !load.failures.empty(); });
}

}  // namespace

std::vector<const Failure*> failures_of(const Process& process, size_t first_load, Failure::Kind kind) {
  std::vector<const Failure*> found;
  for (size_t i = first_load; i < process.loads().size(); ++i)
    for (const Failure& failure : process.loads()[i].failures)
      if (failure.kind == kind && !failure.is_ignored) found.push_back(&failure);
  return found;
}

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
    : machine_(machine), request_(request), targets_(targets), graph_(machine.files) {}

std::string ImportContext::find_interpreter(const Target& target) const {
  const std::string& path = target.path;
  if (!request_.python.empty()) return request_.python;
  if (!target.python.empty()) return target.python;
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

const Python* ImportContext::python_for(const Target& target) const {
  std::string path = find_interpreter(target);
  const std::optional<Python>& python = pythons_.get(path, [&]() -> std::optional<Python> {
    const ElfFile* file = machine_.system.elf(path);
    if (!file || file->interpreter().empty()) return std::nullopt;
    return Python{read_interpreter(machine_.system, path),
                  Process(machine_.system, {path, request_.environment}, request_.depth)};
  });
  return python ? &*python : nullptr;
}

// Without an interpreter, the first of the `earlier` files stands in for the program.
std::shared_ptr<Process> ImportContext::simulate(const Target& target, const Python* python,
                                                 const Strings& earlier) const {
  std::shared_ptr<Process> process;
  if (python) {
    process = std::make_shared<Process>(python->process);
  } else {
    bool secure = target.kind == Target::kProgram && machine_.system.runs_secure(target.path);
    Launch launch{earlier.empty() ? target.path : earlier[0], request_.environment, "", secure};
    process = std::make_shared<Process>(machine_.system, launch, request_.depth);
  }
  for (const std::string& path : earlier) process->open({.name = path, .as_context = true});
  if (python || !earlier.empty())
    process->open(
        {machine_.files.absolute(target.path), python ? importer_in(machine_, python->process) : ""});
  for (OpenCall call : request_.dlopens) {
    call.caller = resolve_caller(*process, call.caller);
    process->open(call);
  }
  process->settle();
  return process;
}

const LibraryIndex& ImportContext::libraries_around(const std::string& path, const Python* python) const {
  std::vector<const Database*> databases = machine_.packages.databases_around(path);
  std::string key = python ? python->interpreter.path : "";
  for (const Database* database : databases) key += ":" + database->location();
  return *libraries_.get(key, [&] {
    if (python)
      for (const std::string& site :
           import_path_of(machine_.files, python->interpreter, request_.environment).sites)
        for (const Database* database : machine_.packages.databases_around(site))
          add_unique(databases, database);
    Strings all;
    for (const Target& target : targets_) all.push_back(machine_.files.real_entry(target.path));
    for (const Database* database : databases)
      for (const Claim& claim : database->libraries())
        if (machine_.files.is_file(claim.path)) all.push_back(claim.path);
    return std::make_unique<LibraryIndex>(machine_, graph_, std::move(all));
  });
}

const ImportContext::Closure& ImportContext::closure_of(const std::string& path, const Python& python) const {
  return closures_.get(python.interpreter.path + ":" + path, [&] {
    Process process = python.process;
    Closure closure;
    for (ObjectId id : process.open({.name = path, .as_context = true}).members) {
      closure.members.push_back(process[id].lookup_path);
      closure.names.insert(process[id].names.begin(), process[id].names.end());
    }
    return closure;
  });
}

ImportContext::Staged ImportContext::stage(const Target& target) const {
  constexpr size_t kMostEarlierLoads = 32;
  bool is_library = target.kind == Target::kLibrary;
  bool is_for_python =
      target.kind == Target::kModule || (is_library && target.is_named && !request_.python.empty()) ||
      (is_library && request_.depth == Depth::kSymbols && ModuleName(target.path).has_interpreter_tag());
  const Python* python = is_for_python ? python_for(target) : nullptr;
  std::shared_ptr<Process> process = simulate(target, python, {});
  ProcessEvidence evidence{.process = process, .backends_optional = !target.is_named};
  if (!has_failures(*process)) return {evidence, python};

  // Any library in a Python package is loaded into an interpreter, one way or another.
  if (!python && is_library) {
    bool wants_python =
        std::ranges::any_of(failures_of(*process, 0, Failure::kUndefined), is_python_api, &Failure::name) ||
        !target.python.empty() || !site_folder_of(machine_.files, graph_.top_folder(target.path)).empty();
    if (wants_python) python = python_for(target);
    if (python) process = simulate(target, python, {});
  }
  Strings earlier;
  auto add_a_provider = [&](const Failure* absent) {
    std::string provider =
        python ? find_earlier_import(target, *python, absent->name) : find_opened_host(target, absent->name);
    return !provider.empty() && add_unique(earlier, provider);
  };
  evidence.first_judged_load = python ? 1 : 0;
  while (earlier.size() < kMostEarlierLoads &&
         std::ranges::any_of(failures_of(*process, evidence.first_judged_load, Failure::kNotFound),
                             add_a_provider)) {
    process = simulate(target, python, earlier);
    evidence.first_judged_load = 1 + earlier.size();
  }
  if (earlier.empty()) evidence.first_judged_load = 0;
  evidence.hosts = find_hosts(target, python, *process);
  evidence.host_unknown =
      is_library && (!target.is_named || machine_.packages.environment_owner(target.path));
  evidence.process = std::move(process);
  return {std::move(evidence), python};
}

ProcessEvidence ImportContext::evidence_for(const Target& target) const {
  Staged staged = stage(target);
  if (has_failures(*staged.evidence.process)) weigh_use(target, staged);
  if (staged.python && target.kind == Target::kLibrary)
    staged.evidence.is_imported_by_name = target.is_named || (ModuleName(target.path).has_interpreter_tag() &&
                                                              reliance_on(target) != Reliance::kNone);
  return std::move(staged.evidence);
}

}  // namespace ldproof
