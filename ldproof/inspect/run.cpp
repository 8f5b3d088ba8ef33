#include "inspect/run.h"

#include <fmt/core.h>

#include <csignal>
#include <set>

#include "base/error.h"
#include "base/path.h"
#include "inspect/examine.h"
#include "observe/audit_log.h"

namespace ldproof {
namespace {

struct Replayed {
  ProcessEvidence evidence;
  ProcessReport facts;  // pid, parent, arguments and caveats
};

bool is_loader(const System& system, const std::string& path) {
  const ElfFile* file = system.elf(path);
  return file && file->interpreter().empty() && file->soname().starts_with("ld");
}

Launch launch_of(const System& system, const Image& image) {
  Launch launch{image.program, image.environment, image.cwd};
  remove_audit_settings(launch.environment);
  // Under `ld.so PROGRAM` the loader has taken itself off the arguments.
  if (is_loader(system, image.program) && !image.argv.empty()) launch.program = image.argv[0];
  return launch;
}

class Replay {
 public:
  Replay(const Machine& machine, const AuditLog& log)
      : machine_(machine), log_(log), results_(log.images.size()) {
    for (size_t i = 0; i < log.images.size(); ++i)
      if (log.images[i].forked_from) forks_[*log.images[i].forked_from].emplace(log.images[i].forked_at, i);
  }

  std::vector<Replayed> run() {
    parallel_for(log_.images.size(), [&](size_t i) {
      const Image& image = log_.images[i];
      // ldd lists libraries without running the program.
      if (image.forked_from || image.episodes.empty() ||
          image.environment.contains("LD_TRACE_LOADED_OBJECTS"))
        return;
      follow(i, Process(machine_.system, launch_of(machine_.system, image), Depth::kSymbols,
                        &image.episodes[0].witness));
    });
    std::erase_if(results_, [](const Replayed& result) { return !result.evidence.process; });
    return std::move(results_);
  }

 private:
  void follow(size_t index, Process process) {
    const Image& image = log_.images[index];
    Replayed& result = results_[index];
    size_t inherited_loads = image.forked_from ? process.loads().size() : 0,
           inherited_objects = process.load_order().size();
    auto forks = forks_.contains(index) ? forks_.at(index) : std::multimap<int64_t, size_t>();
    auto follow_forks_before = [&](int64_t sequence) {
      for (; !forks.empty() && forks.begin()->first < sequence; forks.erase(forks.begin()))
        follow(forks.begin()->second, process);
    };
    // A loop that opens one library again and again is reported once.
    std::set<std::tuple<std::string, std::string, int, size_t>> idle_calls;
    for (const Episode& episode : image.episodes) {
      follow_forks_before(episode.sequence);
      const OpenCall& call = episode.call;
      if (episode.kind == Episode::kClose) {
        process.unload(call.name);
        idle_calls.clear();
      } else if (episode.kind == Episode::kOtherNamespace) {
        add_unique(result.facts.caveats,
                   call.name + " was loaded into another namespace by dlmopen, and is not analysed");
      } else if (episode.kind == Episode::kOpen &&
                 (idle_calls.emplace(call.name, call.caller, call.mode, process.load_order().size()).second ||
                  episode.witness.outcome == Witness::kSucceeded)) {
        process.open(call, &episode.witness);
      }
    }
    follow_forks_before(INT64_MAX);
    auto failed = [](const Load& load) { return !load.failures.empty(); };
    if (image.forked_from && process.load_order().size() == inherited_objects &&
        std::none_of(process.loads().begin() + inherited_loads, process.loads().end(), failed))
      return;
    process.settle();
    if (!image.is_hooked && process.loads().size() > 1)
      result.facts.caveats.emplace_back(
          "dlopen was not hooked: its modes are unknown, and a failed call by path is not seen");
    result.facts.pid = image.pid;
    result.facts.parent = image.parent_pid;
    result.facts.argv = image.argv;
    result.evidence = {.process = std::make_shared<Process>(std::move(process)),
                       .observed = true,
                       .first_judged_load = inherited_loads};
  }

  const Machine& machine_;
  const AuditLog& log_;
  std::map<size_t, std::multimap<int64_t, size_t>> forks_;
  std::vector<Replayed> results_;
};

// For a program that ran unobserved: the prediction in its place, and the reason.
std::optional<Replayed> predict(const Machine& machine, ExecCall call, std::string obstacle) {
  const System& system = machine.system;
  std::string program =
      call.searches_path ? system.find_program(call.program, call.environment, call.cwd) : call.program;
  program = join_path(call.cwd, system.follow_scripts(join_path(call.cwd, program), call.environment));
  if (!system.elf(program)) return std::nullopt;
  if (std::string inherent = obstacle_to_observing(system, program); !inherent.empty()) obstacle = inherent;
  if (obstacle.empty()) return std::nullopt;
  remove_audit_settings(call.environment);
  Replayed result{{.process = std::make_shared<Process>(
                       system, Launch{program, call.environment, call.cwd, system.runs_secure(program)},
                       Depth::kSymbols)}};
  (call.spawns ? result.facts.parent : result.facts.pid) = call.pid;
  result.facts.argv = call.argv;
  result.facts.caveats.push_back(
      fmt::format("not observed, because {}; its start-up libraries are predicted", obstacle));
  return result;
}

void add_unobserved(const Machine& machine, const RunRequest& request, const Observation& observation,
                    const AuditLog& log, std::vector<Replayed>& all) {
  const Outcome& outcome = observation.outcome;
  std::string obstacle = observation.obstacle;
  if (outcome.exec_error)
    obstacle = fmt::format("it could not be started ({})", std::strerror(outcome.exec_error));
  if (obstacle.empty() && log.images.empty()) obstacle = "its loader did not start the audit module";
  ExecCall command{
      outcome.pid,      false, true, request.command[0], machine.files.working_directory(), request.command,
      own_environment()};
  if (auto first = predict(machine, command, obstacle)) all.insert(all.begin(), std::move(*first));
  std::set<std::pair<std::string, Environment>> seen;
  for (const ExecCall& call : log.execs)
    if (seen.emplace(join_path(call.cwd, call.program), call.environment).second)
      if (auto child =
              predict(machine, call,
                      has_audit_module(call.environment) ? "" : "its environment was cleared of LD_AUDIT"))
        all.push_back(std::move(*child));
}

bool has_same_loader_variables(const Environment& a, const Environment& b) {
  return variable(a, "LD_LIBRARY_PATH") == variable(b, "LD_LIBRARY_PATH") &&
         variable(a, "LD_PRELOAD") == variable(b, "LD_PRELOAD");
}

// For --try-fixes: the command itself, once more and in silence.
class RerunScenario : public Scenario {
 public:
  explicit RerunScenario(const RunRequest& request)
      : request_{.command = request.command,
                 .hook_calls = request.hook_calls,
                 .quiet = true,
                 .detail = {.objects = false}} {}

  Proof proof() const override { return Proof::kRerun; }

  std::optional<Trial> try_change(const Change& change) const override {
    if (was_interrupted_) return std::nullopt;
    Environment before = own_environment();
    for (const auto& [name, value] : change.env) set_variable(name, value);
    Machine machine;
    Evidence again;
    Outcome outcome = inspect_run(machine, request_, again);
    for (const auto& [name, value] : change.env)
      set_variable(name, before.contains(name) ? std::optional(before[name]) : std::nullopt);
    was_interrupted_ = outcome.signal == SIGINT;
    if (was_interrupted_) return std::nullopt;
    // They refer to the machine, which ends here.
    for (Diagnosis& diagnosis : again.diagnoses) diagnosis.scenario.reset();
    return Trial{std::move(again.diagnoses), outcome.status != 0};
  }

 private:
  static void set_variable(const std::string& name, const std::optional<std::string>& value) {
    if (value) setenv(name.c_str(), value->c_str(), 1);
    if (!value) unsetenv(name.c_str());
  }

  RunRequest request_;
  mutable bool was_interrupted_ = false;
};

void gather_run(const Machine& machine, const RunRequest& request, const Observation& observation,
                Evidence& gathered) {
  Report& report = gathered.report;
  const Outcome& outcome = observation.outcome;
  AuditLog log = parse_audit_log(observation.log);
  std::vector<Replayed> all = Replay(machine, log).run();
  add_unobserved(machine, request, observation, log, all);
  if (outcome.exec_error)
    report.unreadable.push_back(
        fmt::format("cannot run `{}`: {}", request.command[0], std::strerror(outcome.exec_error)));
  if (log.is_damaged && !all.empty())
    all[0].facts.caveats.emplace_back(
        "the audit log is cut short, as by a full disk; later loads are absent");

  Environment users = own_environment();

  std::vector<Diagnoses> diagnoses(all.size());
  report.processes.resize(all.size());
  auto last_image = std::find_if(all.rbegin(), all.rend(),
                                 [&](const Replayed& one) { return one.facts.pid == outcome.pid; });
  if (last_image != all.rend()) last_image->facts.status = outcome.status;
  parallel_for(all.size(), [&](size_t i) {
    auto& [evidence, facts] = all[i];
    evidence.command_status = outcome.status;
    evidence.has_users_environment = has_same_loader_variables(users, evidence.process->launch().environment);
    evidence.compare_hashes = request.detail.hashes == Detail::kHashAll;
    diagnoses[i] = examine(machine, evidence);
    ProcessReport& process = report.processes[i] =
        describe_process(machine, *evidence.process, request.detail);
    std::tie(process.observed, process.pid, process.parent, process.status, process.argv) =
        std::tie(evidence.observed, facts.pid, facts.parent, facts.status, facts.argv);
    process.caveats.insert(process.caveats.begin(), facts.caveats.begin(), facts.caveats.end());
  });
  for (Diagnoses& some : diagnoses) append(gathered.diagnoses, std::move(some));
}

}  // namespace

Outcome inspect_run(const Machine& machine, const RunRequest& request, Evidence& evidence) {
  Report& report = evidence.report;
  Observation observation = observe_command(request.command, request.hook_calls, request.quiet);
  const Outcome& outcome = observation.outcome;
  try {
    gather_run(machine, request, observation, evidence);
  } catch (const InputError& error) {
    // The command has run, so its status must still get through.
    report.processes.clear();
    report.unreadable.emplace_back(error.what());
  }
  if (outcome.signal)
    report.summary = fmt::format("the command was killed by SIG{}", sigabbrev_np(outcome.signal)
                                                                        ? sigabbrev_np(outcome.signal)
                                                                        : std::to_string(outcome.signal));
  if (request.try_fixes) evidence.rerun = std::make_shared<RerunScenario>(request);
  return outcome;
}

}  // namespace ldproof
