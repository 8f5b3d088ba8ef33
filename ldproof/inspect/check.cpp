#include "inspect/check.h"

#include <set>

#include "base/error.h"
#include "findings/code.h"
#include "inspect/import_context.h"
#include "packages/python_layout.h"
#include "packages/wheel.h"
#include "rules/context.h"
#include "rules/python/other_python.h"

namespace ldproof {
namespace {

class Examination {
 public:
  Examination(const Machine& machine, const CheckRequest& request, Targets targets, bool is_wheel)
      : machine_(machine),
        request_(request),
        targets_(std::move(targets)),
        is_wheel_(is_wheel),
        stage_(machine, request, targets_.files),
        results_(targets_.files.size()) {}

  // Programs and modules come first, and with them all that they load. A library that is left over is then
  // judged by itself, those first that no other left-over library needs.
  void run(Report& report) {
    std::optional<SideThread> ahead;
    if (results_.size() == 1 && request_.depth == Depth::kSymbols) ahead.emplace([&] { read_ahead(); });
    std::vector<size_t> waiting, round;
    for (size_t i = 0; i < results_.size(); ++i)
      (targets_.files[i].is_named || targets_.files[i].kind != Target::kLibrary ? round : waiting)
          .push_back(i);
    do {
      parallel_for(round.size(), [&](size_t k) { judge(round[k]); });
      for (size_t i : round) loaded_.insert(results_[i].files.begin(), results_[i].files.end());
      done_ += std::erase_if(waiting, [&](size_t i) {
        return loaded_.contains(machine_.files.status(targets_.files[i].path).id);
      });
      round = take_outermost(waiting);
    } while (!round.empty());
    if (request_.progress && results_.size() > 1) request_.progress(1, 1);

    Diagnoses all = std::move(targets_.faults);
    for (Result& result : results_) {
      std::move(result.diagnoses.begin(), result.diagnoses.end(), std::back_inserter(all));
      if (result.process) report.processes.push_back(std::move(*result.process));
      if (!result.problem.empty()) report.unreadable.push_back(result.problem);
    }
    for (Finding& finding : conclude(machine_, std::move(all), options()))
      report.findings.push_back(std::move(finding));
  }

  size_t files_judged() const { return loaded_.size(); }
  size_t lookups() const { return lookups_; }

 private:
  struct Result {
    Situation situation;
    Diagnoses diagnoses;
    std::optional<ProcessReport> process;
    std::vector<FileId> files;
    std::string problem;
  };

  DiagnosisOptions options() const {
    return {request_.depth == Depth::kFiles, request_.detail.hashes == Detail::kHashAll};
  }

  // What a lone target will need, while the first core is still searching for its libraries.
  void read_ahead() const noexcept {
    const std::string& path = targets_.files[0].path;
    try {
      machine_.system.elf(path)->relocations();
      machine_.packages.environment_claims(path);
    } catch (const std::exception&) {
      // Whoever needs the answer meets the same error.
    }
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
  bool has_usable_twin(const Target& target, const Process& python) const {
    const auto& entries = machine_.files.list(dir_name(target.path));
    return !target.is_named && std::any_of(entries.begin(), entries.end(), [&](const FolderEntry& entry) {
      std::string path = join_path(dir_name(target.path), entry.name),
                  module = ModuleName(target.path).module;
      if (entry.name == module + ".py") return true;
      const ElfFile* file = ModuleName(path).module == module ? machine_.system.elf(path) : nullptr;
      return file && file->architecture() == python[0].elf->architecture() &&
             !is_for_another_python(machine_, python, path);
    });
  }

  // Returns whether the file is one that nothing here would load.
  bool set_aside(const Target& target, Result& result) const {
    const ElfFile& file = *machine_.system.elf(target.path);
    const Process* python = target.kind == Target::kModule || ModuleName(target.path).has_interpreter_tag()
                                ? stage_.python_for(target.path)
                                : nullptr;
    if (python && request_.depth == Depth::kSymbols) {
      bool other_tag = is_for_another_python(machine_, *python, target.path),
           other_cpu = file.architecture() != (*python)[0].elf->architecture();
      if ((other_tag || other_cpu) && has_usable_twin(target, *python)) return true;
      if (other_tag) result.diagnoses.push_back(diagnose_other_python(machine_, *python, target.path));
      return other_tag;
    }
    if (target.is_named || !default_interpreter(machine_.files, file).empty()) return false;
    result.diagnoses.push_back(
        {.finding = {"not-checked", Severity::kNote,
                     fmt::format("`{}` is built for {}, for which there is no loader here",
                                 base_name(target.path), architecture_name(file.architecture())),
                     target.path},
         .causes = {"built for " + architecture_name(file.architecture())}});
    return true;
  }

  bool lacks_requirements(const Target& target) const {
    const Package* owner = is_wheel_ ? machine_.packages.environment_owner(target.path) : nullptr;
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

  void examine_target(const Target& target, Result& result) {
    result.situation = stage_.situation_for(target);
    result.situation.requirements_pending = lacks_requirements(target);
    const Process& process = *result.situation.process;
    result.diagnoses = examine(machine_, result.situation, options());
    result.process = describe_process(machine_, process, request_.detail);
    result.process->target = target.path;
    Strings& caveats = result.process->caveats;
    if (!target.script.empty())
      caveats.push_back(fmt::format(
          "`{}` is a script, so its interpreter was judged; `ldproof run` shows what it goes on to load",
          target.script));
    if (!process.profile() && process.loads()[0].failures.empty())
      caveats.emplace_back("it is statically linked, so the loader has no part in it");
    for (const Load& load : process.loads())
      if (load.call.as_context)
        caveats.push_back(fmt::format("`{}` is taken to be loaded first, by its package", load.call.name));
    for (const std::string& caveat : target.is_named ? caveats : Strings())
      result.diagnoses.push_back({.finding = {"not-checked", Severity::kNote, caveat, target.path}});
    for (const Object& object : process.objects()) {
      if (process.loads()[object.load].call.as_context) continue;
      result.files.push_back(object.id);
      if (object.bindings) lookups_ += object.bindings->size();
    }
    // A large environment has thousands of contexts, and only a fault needs its own again.
    if (result.diagnoses.empty()) result.situation.process.reset();
  }

  const Machine& machine_;
  const CheckRequest& request_;
  Targets targets_;
  bool is_wheel_;
  Stage stage_;
  std::vector<Result> results_;
  std::set<FileId> loaded_;
  std::atomic<size_t> done_{0}, lookups_{0};
};

struct Tally {
  size_t files = 0, lookups = 0;

  void examine(const Machine& machine, const CheckRequest& request, Targets targets, bool is_wheel,
               Report& report) {
    Examination examination(machine, request, std::move(targets), is_wheel);
    examination.run(report);
    files += examination.files_judged();
    lookups += examination.lookups();
  }
};

// Each wheel gets a view of the disk of its own, in which it has replaced any installed release of itself.
void check_wheel(const Machine& real, const CheckRequest& request, const std::string& wheel, Tally& tally,
                 Report& report) {
  Strings sites =
      request.python.empty() ? Strings() : site_folders_of_interpreter(real.files, request.python);
  std::string site = sites.empty() ? real.files.real_entry(wheel) + "!/lib/python3/site-packages" : sites[0];
  Machine machine(real.files.root());
  machine.system.cpu_level = real.system.cpu_level;
  for (const Database* database :
       sites.empty() ? std::vector<const Database*>() : real.packages.databases_around(site)) {
    auto is_replaced = [&](const Package* package) {
      return package->manager == "pip" && normalise_package_name(package->name) == wheel_project(wheel);
    };
    for (const Claim& claim : database->libraries())
      if (is_replaced(claim.package)) machine.system.files.overlay(claim.path, nullptr);
    for (const Package* package : database->packages())
      if (is_replaced(package))
        machine.system.files.overlay(package->record + "/RECORD", nullptr),
            machine.system.files.overlay(package->record + "/METADATA", nullptr);
  }
  Strings native = overlay_wheel(machine.system.files,
                                 real.files.is_file(wheel) ? real.files.host_path(wheel) : wheel, site);
  Targets targets;
  targets.add_found(machine, native);
  for (const std::string& path : native)
    if (auto fault = check_package_records(machine, path, false)) targets.faults.push_back(std::move(*fault));
  tally.examine(machine, request, std::move(targets), true, report);
}

}  // namespace

void check_targets(const Machine& machine, const CheckRequest& given, Report& report) {
  CheckRequest request = given;
  if (!request.python.empty())
    request.python = resolve_interpreter(machine, request.python, request.environment);
  report.root = machine.files.root();
  Tally tally;
  Targets targets;
  size_t understood = 0;
  for (const std::string& target : request.targets) {
    try {
      if (machine.files.is_folder(target) && request.depth == Depth::kSymbols) {
        targets.add_folder(machine, target, request.detail.hashes == Detail::kHashAll);
      } else if (target.ends_with(".whl")) {
        check_wheel(machine, request, target, tally, report);
      } else {
        targets.add_named(machine, target, request.environment, request.depth == Depth::kSymbols);
      }
      ++understood;
    } catch (const InputError& error) {
      report.unreadable.emplace_back(error.what());
    }
  }
  tally.examine(machine, request, std::move(targets), false, report);
  sort_findings(report.findings);
  if (understood)
    report.summary =
        fmt::format("predicted from {}{}", counted(tally.files, "file"),
                    request.depth == Depth::kSymbols ? " and " + counted(tally.lookups, "symbol lookup")
                                                     : ", without symbols");
}

}  // namespace ldproof
