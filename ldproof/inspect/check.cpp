#include "inspect/check.h"

#include <fmt/core.h>
#include <set>

#include "base/error.h"
#include "base/path.h"
#include "imports/interpreter.h"
#include "imports/python_layout.h"
#include "inspect/active_python.h"
#include "inspect/examine.h"
#include "inspect/import_context.h"
#include "inspect/packed_image.h"
#include "inspect/wheel.h"
#include "rules/registry.h"

namespace ldproof {
namespace {

class Examination {
 public:
  Examination(const Machine& machine, const CheckRequest& request, Targets targets,
              std::shared_ptr<const Machine> wheel)
      : machine_(machine),
        request_(request),
        targets_(std::move(targets)),
        wheel_(std::move(wheel)),
        imports_(machine, request, targets_.files),
        results_(targets_.files.size()) {}

  // Programs and modules come first, and with them all that they load. A library that is left over is then
  // judged by itself, those first that no other left-over library needs.
  void run(Evidence& evidence) {
    std::optional<SideThread> ahead;
    if (results_.size() == 1 && request_.depth == Depth::kSymbols) ahead.emplace([&] { read_ahead(); });
    std::vector<size_t> waiting, round;
    for (size_t i = 0; i < results_.size(); ++i)
      (targets_.files[i].is_named || targets_.files[i].kind != Target::kLibrary ? round : waiting)
          .push_back(i);
    has_users_ = !round.empty();
    do {
      parallel_for(round.size(), [&](size_t k) { judge(round[k]); });
      for (size_t i : round) loaded_.insert(results_[i].files.begin(), results_[i].files.end());
      done_ += std::erase_if(waiting, [&](size_t i) {
        return loaded_.contains(machine_.files.status(targets_.files[i].path).id);
      });
      round = take_outermost(waiting);
    } while (!round.empty());
    if (request_.progress && results_.size() > 1) request_.progress(1, 1);

    std::vector<Diagnoses> of_files(targets_.lone_files.size());
    parallel_for(of_files.size(), [&](size_t i) {
      FileEvidence& file = targets_.lone_files[i];
      if (!machine_.files.is_file(file.path)) file.is_used = imports_.would_be_loaded(file.path);
      of_files[i] = apply_file_rules(machine_, file);
    });
    std::ranges::move(targets_.unreadable, std::back_inserter(evidence.report.unreadable));
    for (Diagnoses& some : of_files) append(evidence.diagnoses, std::move(some));
    std::ranges::move(targets_.gaps, std::back_inserter(evidence.gaps));
    for (Result& result : results_) {
      append(evidence.diagnoses, std::move(result.diagnoses));
      std::ranges::move(result.gaps, std::back_inserter(evidence.gaps));
      if (result.process) evidence.report.processes.push_back(std::move(*result.process));
      if (!result.problem.empty()) evidence.report.unreadable.push_back(result.problem);
    }
  }

  size_t files_judged() const { return loaded_.size(); }
  size_t lookups() const { return lookups_; }

 private:
  struct Result {
    Diagnoses diagnoses;
    std::vector<Gap> gaps;
    std::optional<ProcessReport> process;
    std::vector<FileId> files;
    std::string problem;
  };

  // What a lone target will need, while the first core is still searching for its libraries.
  void read_ahead() const {
    const std::string& path = targets_.files[0].path;
    machine_.system.elf(path)->relocations();
    machine_.packages.environment_claims(path);
  }

  std::vector<size_t> take_outermost(std::vector<size_t>& waiting) const {
    std::set<std::string_view> needed;
    for (size_t i : waiting)
      for (const Dependency& dependency : machine_.system.elf(targets_.files[i].path)->dynamic().dependencies)
        needed.insert(dependency.name);
    auto inner = std::stable_partition(waiting.begin(), waiting.end(), [&](size_t i) {
      return !needed.contains(machine_.system.elf(targets_.files[i].path)->soname());
    });
    if (inner == waiting.begin()) inner = waiting.end();  // a cycle
    std::vector<size_t> taken(waiting.begin(), inner);
    waiting.erase(waiting.begin(), inner);
    return taken;
  }

  // A folder may hold one module for several Pythons or CPUs; only the absence of the right one is a fault.
  bool has_usable_twin(const Target& target, const Python& python) const {
    std::string folder = dir_name(target.path), name = base_name(target.path);
    name.erase(std::min(name.find('.'), name.size()));
    return !target.is_named &&
           std::ranges::any_of(
               machine_.files.list_starting_with(folder, name + "."), [&](const FolderEntry& entry) {
                 const ElfFile* file = entry.name.ends_with(".so")
                                           ? machine_.system.elf(join_path(folder, entry.name))
                                           : nullptr;
                 return entry.name == name + ".py" ||
                        (file && file->architecture() == python.process[0].elf->architecture() &&
                         python.interpreter.takes_name(entry.name));
               });
  }

  // Returns whether the file is one that nothing here would load.
  bool set_aside(const Target& target, Result& result) const {
    const ElfFile& file = *machine_.system.elf(target.path);
    const Python* python = target.kind == Target::kModule || ModuleName(target.path).has_interpreter_tag()
                               ? imports_.python_for(target)
                               : nullptr;
    if (python && request_.depth == Depth::kSymbols) {
      bool other_tag = !python->interpreter.takes_name(target.path),
           other_cpu = file.architecture() != python->process[0].elf->architecture();
      if ((other_tag || other_cpu) && has_usable_twin(target, *python)) return true;
      if (other_tag)
        result.diagnoses = apply_file_rules(machine_, {.kind = FileEvidence::kOtherPython,
                                                       .path = target.path,
                                                       .python = &python->interpreter,
                                                       .is_used = imports_.is_counted_on(target, *python)});
      return other_tag;
    }
    if (target.is_named || !default_interpreter(machine_.files, file).empty()) return false;
    result.diagnoses = apply_file_rules(machine_, {FileEvidence::kWithoutLoader, target.path});
    return true;
  }

  bool lacks_requirements(const Target& target) const {
    const Package* owner = wheel_ ? machine_.packages.environment_owner(target.path) : nullptr;
    if (!owner) return false;
    const auto& all = machine_.packages.requirements(*owner);
    return std::any_of(all.begin(), all.end(), [&](const Requirement& needed) {
      return !needed.only_for_extra && !machine_.packages.installed_beside(*owner, needed.name);
    });
  }

  void judge(size_t index) {
    const Target& target = targets_.files[index];
    Result& result = results_[index];
    try {
      if (!set_aside(target, result)) examine_target(target, result);
    } catch (const InputError& error) {
      result.problem = error.what();
    }
    if (request_.progress && results_.size() > 1) request_.progress(done_++, results_.size());
  }

  // A Python package opens its libraries by their paths; anything else must find one by its name.
  Unused reach_of(const Target& target, const Process& process) const {
    if (machine_.packages.environment_owner(target.path)) return Unused::kInReach;
    for (const Candidate& other : process.all_candidates(0, machine_.system.elf(target.path)->needed_name()))
      if (other.verdict == Verdict::kChosen && other.rule != Rule::kRpath && other.rule != Rule::kRunpath &&
          machine_.files.status(other.path).id == machine_.files.status(target.path).id)
        return Unused::kInReach;
    return Unused::kOutOfReach;
  }

  void note_borrowed_variables(const Process& process, Result& result) const {
    for (const std::string& name : request_.borrowed_variables) {
      auto is_found_by_it = [](const Object& object) { return object.found.rule == Rule::kLibraryPath; };
      if (name == "LD_PRELOAD" || std::ranges::any_of(process.objects(), is_found_by_it))
        result.gaps.push_back({Gap::kBorrowedVariable, "", name});
    }
  }

  void examine_target(const Target& target, Result& result) {
    ProcessEvidence evidence = imports_.evidence_for(target);
    evidence.requirements_pending = lacks_requirements(target);
    evidence.files_only = request_.depth == Depth::kFiles;
    evidence.compare_hashes = request_.detail.hashes == Detail::kHashAll;
    const Process& process = *evidence.process;
    result.diagnoses = examine(machine_, evidence, wheel_);
    result.process = describe_process(machine_, process, request_.detail);
    result.process->target = target.path;
    if (has_users_ && !target.is_named && target.kind == Target::kLibrary && request_.detail.objects)
      result.process->unused = reach_of(target, process);
    note_borrowed_variables(process, result);
    Strings& caveats = result.process->caveats;
    if (!target.script.empty())
      caveats.push_back(fmt::format(
          "`{}` is a script, so its interpreter was judged; `ldproof run` shows what it goes on to load",
          target.script));
    if (!process.profile() && process.loads()[0].failures.empty())
      caveats.emplace_back("it is statically linked, so the loader has no part in it");
    for (const Load& load : process.loads())
      if (load.call.as_context && load.call.name != process.launch().program)
        caveats.push_back(fmt::format("`{}` is taken to be loaded first, by its package", load.call.name));
    if (target.is_named)
      for (const std::string& caveat : caveats) result.gaps.push_back({Gap::kCaveat, target.path, caveat});
    for (const Object& object : process.objects()) {
      if (process.loads()[object.load].call.as_context) continue;
      result.files.push_back(object.id);
      if (object.bindings) lookups_ += object.bindings->size();
    }
  }

  const Machine& machine_;
  const CheckRequest& request_;
  Targets targets_;
  std::shared_ptr<const Machine> wheel_;  // `machine_` again, where that is a wheel's own
  ImportContext imports_;
  std::vector<Result> results_;
  std::set<FileId> loaded_;
  bool has_users_ = false;  // programs or modules, beside which a left-over library is unused
  std::atomic<size_t> done_{0}, lookups_{0};
};

struct Tally {
  CheckedFiles checked;
  size_t lookups = 0;

  void examine(const Machine& machine, const CheckRequest& request, Targets targets,
               std::shared_ptr<const Machine> wheel, Evidence& evidence) {
    for (const Target& target : targets.files) checked.targets.push_back(target.path);
    Examination examination(machine, request, std::move(targets), std::move(wheel));
    examination.run(evidence);
    checked.count += examination.files_judged();
    lookups += examination.lookups();
  }
};

void check_wheel(const Machine& real, const CheckRequest& request, const std::string& path, Tally& tally,
                 Evidence& evidence) {
  OpenedWheel wheel = open_wheel(real, request.python, path);
  Targets targets;
  targets.add_found(*wheel.view, wheel.evidence.native_files);
  for (const std::string& file : wheel.evidence.native_files)
    targets.lone_files.push_back({FileEvidence::kListed, file});
  size_t first = evidence.diagnoses.size();
  tally.examine(*wheel.view, request, std::move(targets), wheel.view, evidence);
  if (request.depth == Depth::kSymbols)
    apply_wheel_rules(*wheel.view, wheel.evidence, first, evidence.diagnoses);
}

PythonReport describe_python(const Interpreter& interpreter, const ImportPath& path) {
  return {interpreter.path, interpreter.version + (interpreter.is_free_threaded ? "t" : ""), path.folders,
          interpreter.suffixes};
}

// An environment also loads what lies outside its folder.
void add_environment(const Machine& machine, const CheckRequest& request, const std::string& folder,
                     Targets& targets, Report& report) {
  std::string prefix = machine.files.realpath(folder);
  if (environment_prefix_of(machine.files, prefix) != prefix) return;
  std::string python = interpreter_for(machine.files, prefix);
  if (python.empty()) return;
  Interpreter interpreter = read_interpreter(machine.system, python);
  ImportPath path = import_path_of(machine.files, interpreter, request.environment);
  targets.add_reach_of(machine, python, path);
  if (!report.python) report.python = describe_python(interpreter, path);
}

bool looks_like_import_name(const std::string& name) {
  return !name.ends_with(".so") && std::ranges::all_of(split(name, "."), [](std::string_view part) {
    return !part.empty() && !is_digit(part[0]) && std::ranges::all_of(part, [](unsigned char c) {
      return std::isalnum(c) || c == '_' || c >= 0x80;
    });
  });
}

// Returns whether the name is one that the active Python imports.
bool add_import_name(const Machine& machine, const CheckRequest& request, const std::string& name,
                     Targets& targets, Report& report) {
  if (request.depth != Depth::kSymbols || machine.files.status(name).error != ENOENT ||
      !looks_like_import_name(name))
    return false;
  std::string python;
  try {
    python = active_python(machine, request);
  } catch (const InputError&) {
    return false;  // it is reported as a file that is absent
  }
  Interpreter interpreter = read_interpreter(machine.system, python);
  ImportPath path = import_path_of(machine.files, interpreter, request.environment);
  bool is_program = !machine.system.find_program(name, request.environment).empty();
  if (!targets.add_import(machine, name, python, path)) {
    if (is_program) return false;
    throw FileError(name, fmt::format("No such file or directory, and nothing that `{}` can import", python));
  }
  // Many packages have a command of their own name.
  if (is_program) targets.add_named(machine, name, request.environment, true);
  targets.add_found(machine, {python});
  if (!report.python) report.python = describe_python(interpreter, path);
  return true;
}

// Returns its folders.
Strings take_active_environment(const Machine& machine, CheckRequest& request, Targets& targets) {
  request.python = active_python(machine, request);
  targets.add_reach_of(machine, request.python,
                       import_path_at(machine.system, request.python, request.environment));
  return folders_of_environment(machine, request.python, request.environment);
}

}  // namespace

CheckedFiles check_targets(const Machine& machine, const CheckRequest& given, Evidence& evidence) {
  Report& report = evidence.report;
  CheckRequest request = given;
  Targets targets;
  if (request.targets.empty()) request.targets = take_active_environment(machine, request, targets);
  if (!request.python.empty())
    request.python = resolve_interpreter(machine, request.python, request.environment);
  if (!request.python.empty() && (request.detail.identity || given.targets.empty())) {
    Interpreter interpreter = read_interpreter(machine.system, request.python);
    report.python =
        describe_python(interpreter, import_path_of(machine.files, interpreter, request.environment));
  }
  report.root = machine.files.root();
  evidence.variables = request.environment;
  for (const std::string& caveat : request.caveats) evidence.gaps.push_back({Gap::kCaveat, "", caveat});
  Tally tally;
  Strings understood;
  for (const std::string& target : request.targets) {
    try {
      if (machine.files.root().empty()) refuse_packed_image(target);
      if (machine.files.is_folder(target) && request.depth == Depth::kSymbols) {
        targets.add_folder(machine, target, request.detail.hashes == Detail::kHashAll);
        add_environment(machine, request, target, targets, report);
      } else if (target.ends_with(".whl")) {
        check_wheel(machine, request, target, tally, evidence);
      } else if (!add_import_name(machine, request, target, targets, report)) {
        targets.add_named(machine, target, request.environment, request.depth == Depth::kSymbols);
      }
      understood.push_back("`" + target + "`");
    } catch (const InputError& error) {
      report.unreadable.emplace_back(error.what());
    }
  }
  if (request.targets.empty()) understood.push_back(request.python);
  tally.examine(machine, request, std::move(targets), nullptr, evidence);
  if (!understood.empty() && !tally.checked.count && report.unreadable.empty() &&
      std::ranges::none_of(evidence.diagnoses, &Diagnosis::is_serious)) {
    // A wheel was read whole, and many hold only Python.
    if (std::ranges::all_of(request.targets, [](const std::string& name) { return name.ends_with(".whl"); }))
      evidence.gaps.push_back({Gap::kCaveat, "", "there is no native code in " + some_of(understood)});
    else
      evidence.gaps.push_back({Gap::kNoFiles, "", some_of(understood)});
  }
  if (!understood.empty())
    report.summary =
        fmt::format("predicted from {}{}", counted(tally.checked.count, "file"),
                    request.depth == Depth::kSymbols ? " and " + counted(tally.lookups, "symbol lookup")
                                                     : ", without symbols");
  return tally.checked;
}

}  // namespace ldproof
