#include "cli/output.h"

#include <fmt/core.h>

#include <csignal>

#include "base/error.h"
#include "base/io.h"
#include "cli/config.h"
#include "cli/report_path.h"
#include "components/gpu_code.h"
#include "inspect/cluster.h"
#include "observe/descriptors.h"
#include "render/documents.h"
#include "render/text.h"
#include "report/compact.h"
#include "report/json.h"
#include "system/gpu_driver.h"
#include "system/gpu_models.h"

namespace ldproof {
namespace {

std::vector<std::unique_ptr<Machine>>& lasting_machines() {
  static auto* kept = new std::vector<std::unique_ptr<Machine>>;
  return *kept;
}

std::string lasting_root() { return lasting_machines().empty() ? "" : lasting_machines()[0]->files.root(); }

bool was_saved_with_every_hash(const Report& baseline) {
  for (const ProcessReport& process : baseline.processes)
    for (const ObjectReport& object : process.objects)
      if (!object.build_id.empty() && !object.sha256.empty()) return true;
  return false;
}

bool is_gate(const Finding& finding) {
  std::optional<Code> code = code_named(finding.code);
  return code == Code::kBaselineDrift || code == Code::kRequirementUnmet || code == Code::kLibraryForbidden;
}

// Those that were compared. A baseline that was met may be renewed; after a failure, it is the only record.
Strings reports_to_keep(const Report& report, const Policy& policy) {
  Strings files;
  for (const GroupReport& group : report.groups)
    for (const MemberReport& member : group.members)
      if (report.command == "diff" && !report.was_saved) files.push_back(member.file);
  if (policy.baseline && (report.count(Severity::kError) || report.command == "diff"))
    files.push_back(policy.baseline_path);
  return files;
}

}  // namespace

const Machine& lasting(std::unique_ptr<Machine> machine) {
  return *lasting_machines().emplace_back(std::move(machine));
}

void Output::declare_resolve(Flags& flags) {
  flags.push_back(
      {"--resolve", &resolve_, "", "Have your installer fetch candidates for a package fix, and check them"});
}

void Output::declare_gates(Flags& flags) {
  flags.insert(flags.end(),
               {
                   {"--expect", &policy_.baseline_path, "BASELINE",
                    "Fail unless the libraries have the bytes of this saved report", Flag::kRenewable},
                   {"--require", &policy_.requirements, "NAME[>=VERSION]",
                    "Fail unless this is loaded, in such a version"},
                   {"--forbid", &policy_.forbidden, "NAME[<VERSION]|GLOB", "Fail if this is loaded"},
               });
}

void Output::declare(Flags& flags) {
  declare_presentation(flags);
  declare_resolve(flags);
  declare_gates(flags);
  flags.insert(
      flags.end(),
      {
          {"--hash", &hash_, "", "Compute each file's SHA-256, and compare it with its package's"},
          {"--gpu", &gpus_, "sm_NN|MODEL", "Check device code against this GPU, not those present"},
          {"--driver", &policy_.driver, "VERSION", "Judge for this NVIDIA driver, not the one present"},
          {"--probe", &policy_.probes, "",
           "Load each known library in a child process, and ask it for its version"},
      });
}

void Output::declare_presentation(Flags& flags) {
  flags.insert(
      flags.end(),
      {
          {"-o,--output", &path_, "FILE",
           "Also save the report as JSON; {host}, {rank}, {attempt} and {pid} expand", Flag::kOutput},
          {"--json", &json_, "", "Print JSON in place of text"},
          {"--format", &format_, "FORMAT", "text, json, markdown, html, junit, github or dot"},
          {"-q,--quiet", &quiet_, "", "Print the errors and warnings alone, and nothing without any"},
          {"--all", &all_, "", "List every object, and notes in full"},
          {"--compact", &compact_, "", "Fold processes that loaded the same files into one entry"},
          {"--strict", &strict_, "", "Let warnings fail too"},
          {"--ignore", &ignored_, "CODE[:GLOB]", "Drop known findings, all or those whose culprit matches"},
          {"--config", &config_, "FILE", "Read settings from here, not from the nearest .ldproof.conf"},
      });
}

void Output::prepare(ConfigGates gates) {
  if (json_) format_ = "json";
  if (!any_glob_matches("text json markdown html junit github dot", format_))
    throw InputError(fmt::format(
        "there is no format `{}`; use text, json, markdown, html, junit, github or dot", format_));
  if (resolve_) policy_.resolves = [](const std::string& progress) { complain(progress); };
  policy_.wants_overview = format_ == "markdown" || format_ == "html";
  for (const std::string& text : policy_.requirements) check_requirement(text, "--require");
  for (const std::string& text : policy_.forbidden) check_forbidden(text, "--forbid");
  Config config = read_config(config_);
  if (gates == ConfigGates::kApply) {
    for (const std::string& text : config.requirements) add_unique(policy_.requirements, text);
    for (const std::string& text : config.forbidden) add_unique(policy_.forbidden, text);
    if (policy_.baseline_path.empty()) policy_.baseline_path = config.baseline_path;
    strict_ |= config.is_strict;
  }
  for (const std::string& list : gpus_) {
    for (std::string_view gpu : split(list, ",;")) {
      std::string target = normalise_gpu(gpu);
      if (target.empty()) target = target_of_typed_model(gpu);
      if (target.empty())
        throw InputError(
            fmt::format("--gpu: `{}` is not like sm_90 or 9.0, nor a model that ldproof knows", gpu));
      add_unique(policy_.gpus, target);
    }
  }
  if (!policy_.driver.empty() && !is_driver_release(policy_.driver))
    throw InputError(fmt::format("--driver: `{}` is not like 535 or 535.183.01", policy_.driver));
  if (!policy_.baseline_path.empty()) {
    Report baseline = read_baseline(policy_.baseline_path);
    if (baseline.is_unfinished)
      throw Malformed(policy_.baseline_path, "the report is unfinished, so libraries may be absent from it");
    policy_.baseline = std::move(baseline);
  }
  for (const std::string& rule : ignored_) policy_.ignored.push_back(parse_ignore_rule(rule, "--ignore"));
  for (IgnoreRule& rule : config.ignored) policy_.ignored.push_back(std::move(rule));
}

Detail Output::detail(bool shows_stack) const {
  std::optional<DriverReport> driver = find_driver(lasting_root(), policy_);
  bool is_whole = !is_text() || !path_.empty() || all_;
  bool is_judged = has_gate() || !gpus_.empty() || policy_.probes || driver;
  Detail detail{.objects = is_whole || shows_stack || is_judged,
                .identity = is_whole || shows_stack || is_judged,
                .shadows = is_whole,
                .cuda = driver || !policy_.requirements.empty() || !policy_.forbidden.empty(),
                .gpu_code = !gpus_.empty() || (driver && !driver->gpus.empty()),
                .gpus = policy_.gpus,
                .will_probe = policy_.probes};
  if (gpus_.empty() && driver)
    for (const GpuReport& gpu : driver->gpus)
      if (!gpu.target.empty()) add_unique(detail.gpus, gpu.target);
  // A gate does not take a package's word for a file's bytes.
  if (!path_.empty() || format_ == "json") detail.hashes = Detail::kHashUnidentified;
  if (policy_.baseline) detail.hashes = Detail::kHashWithoutBuildId;
  if (hash_ || (policy_.baseline && was_saved_with_every_hash(*policy_.baseline)))
    detail.hashes = Detail::kHashAll;
  return detail;
}

std::string Output::path_for(const Report& report) const {
  return expand_report_path(path_, report, own_pid_);
}

bool Output::takes_drafts(const std::string& path) const {
  FileSystem files;
  const FileStatus& earlier = files.status(path);
  if (earlier.error) return !path.empty();
  bool is_baseline = policy_.baseline && files.status(policy_.baseline_path).id == earlier.id;
  return earlier.is_file() && !is_baseline && descriptors_of(path).empty();
}

std::string Output::draft(Evidence evidence) const {
  Report report = ldproof::conclude(std::move(evidence), {.ignored = policy_.ignored});
  if (compact_) fold_equal_processes(report);
  throw_if_a_file_shrank();
  return to_json(report);
}

Report Output::conclude(Evidence evidence) const {
  if (!evidence.report.was_saved) evidence.report.root = lasting_root();
  Report report = ldproof::conclude(std::move(evidence), policy_);
  if (compact_) fold_equal_processes(report);
  return report;
}

std::string Output::render(const Report& report, int descriptor,
                           const std::optional<std::string>& text) const {
  if (format_ == "markdown") return render_markdown(report, all_);
  if (format_ == "html") return render_html(report);
  if (format_ == "junit") return render_junit(report, strict_);
  if (format_ == "github") return render_github(report);
  if (format_ == "dot") return render_dot(report);
  if (quiet_) return render_quietly(report, describe_terminal(descriptor));
  return text ? *text : render_text(report, describe_terminal(descriptor), all_);
}

int Output::deliver(const Report& report, int descriptor, const std::optional<std::string>& text) const {
  throw_if_a_file_shrank();
  Strings problems = report.unreadable;
  std::string json = path_.empty() && format_ != "json" ? "" : to_json(report);
  try {
    if (!path_.empty()) {
      std::string name = path_for(report);
      refuse_to_replace(name, reports_to_keep(report, policy_));
      if (report.job) keep_earlier_attempt(name, report.job->attempt);
      write_atomically(name, json);
      if (std::string risk = risk_of_overwriting(path_, report, own_pid_); !risk.empty()) complain(risk);
    }
  } catch (const InputError& error) {
    problems.push_back(std::string("the report was not saved: ") + error.what());
  }
  for (const std::string& problem : problems) complain(problem);
  if (format_ == "json") {
    write_descriptor(descriptor, json, "the output");
  } else {
    write_descriptor(descriptor, render(report, descriptor, text), "the output");
  }
  // An odd rank is an answer even when another rank's report is damaged.
  if (report.command == "diff" && report.count(Severity::kError)) return kFaultFound;
  if (!problems.empty()) return kBadInput;
  return report.count(Severity::kError) || (strict_ && report.count(Severity::kWarning)) ? kFaultFound
                                                                                         : kClean;
}

int Output::deliver_after(Evidence evidence, int command_status) const {
  std::signal(SIGPIPE, SIG_IGN);
  Report report;
  try {
    report = conclude(std::move(evidence));
    throw_if_a_file_shrank();
  } catch (const InputError& error) {
    complain(error.what());
    // A gate that could not be judged is not met.
    return !command_status && (has_gate() || strict_) ? kBadInput : command_status;
  }
  int own_status = report.count(Severity::kError) || report.count(Severity::kWarning) ? kFaultFound : kClean;
  try {
    own_status = deliver(report, STDERR_FILENO);
  } catch (const InputError& error) {
    complain(error.what());
  }
  if (command_status || strict_) return command_status ? command_status : own_status;
  if (std::ranges::any_of(report.findings, is_gate)) return kFaultFound;
  return has_gate() && !report.unreadable.empty() ? kBadInput : kClean;
}

}  // namespace ldproof
