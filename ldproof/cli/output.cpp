#include "cli/output.h"

#include <fmt/core.h>

#include <csignal>

#include "base/error.h"
#include "base/io.h"
#include "cli/ignore.h"
#include "components/gpu_code.h"
#include "findings/code.h"
#include "inspect/probe.h"
#include "render/documents.h"
#include "render/text.h"
#include "report/json.h"
#include "report/secrets.h"
#include "rules/compare/drift.h"
#include "rules/compare/required_versions.h"
#include "rules/gpu/device_code.h"
#include "system/gpu_driver.h"
#include "system/ranks.h"

namespace ldproof {
namespace {

std::string expand_output_name(std::string name, const Report& report) {
  bool is_of_one_process = report.command == "pid" && report.processes.size() == 1;
  const std::pair<std::string_view, std::string> values[] = {
      {"{host}", report.host},
      {"{rank}", std::to_string(report.rank.value_or(0))},
      {"{pid}", std::to_string(is_of_one_process ? report.processes[0].pid.value_or(0) : getpid())}};
  for (const auto& [token, value] : values)
    for (size_t at = 0; (at = name.find(token, at)) != name.npos; at += value.size())
      name.replace(at, token.size(), value);
  return name;
}

std::vector<std::unique_ptr<Machine>>& lasting_machines() {
  static auto* kept = new std::vector<std::unique_ptr<Machine>>;
  return *kept;
}

// Under --root the driver is the one that the root's own /proc shows.
std::optional<DriverReport> find_driver() {
  auto driver =
      read_kernel_driver(FileSystem(lasting_machines().empty() ? "" : lasting_machines()[0]->files.root()));
  if (!driver) return std::nullopt;
  DriverReport report{driver->version, driver->evidence};
  for (const Gpu& gpu : driver->gpus) report.gpus.push_back({gpu.model, gpu.target});
  return report;
}

bool was_saved_with_every_hash(const Stack& stack) {
  return std::any_of(stack.libraries.begin(), stack.libraries.end(), [](const auto& entry) {
    return !entry.second[0]->build_id.empty() && !entry.second[0]->hash.empty();
  });
}

bool is_gate(const Finding& finding) {
  return finding.code == "baseline-drift" || finding.code == "requirement-unmet";
}

}  // namespace

const Machine& lasting(std::unique_ptr<Machine> machine) {
  return *lasting_machines().emplace_back(std::move(machine));
}

Report start_report(const std::string& command) {
  char host[256] = {};
  gethostname(host, sizeof host - 1);
  Rank rank = rank_in(own_environment());
  return {.command = command,
          .host = host,
          .rank = rank.number,
          .ldproof_version = LDPROOF_VERSION,
          .world_size = rank.world_size};
}

Report read_baseline(const std::string& path) {
  Report report = parse_report(read_input(path), path, true);
  if (std::all_of(report.processes.begin(), report.processes.end(),
                  [](const auto& p) { return p.objects.empty(); }))
    throw Malformed(path, "the report lists no libraries to compare; save one with run, check or pid");
  return report;
}

void Output::declare(Flags& flags) {
  declare_presentation(flags);
  flags.insert(
      flags.end(),
      {
          {"--hash", &hash_, "", "Compute each file's SHA-256, and compare it with its package's"},
          {"--expect", &baseline_path_, "BASELINE",
           "Fail unless the libraries have the bytes of this saved report"},
          {"--require", &required_, "NAME[>=VERSION]", "Fail unless this is loaded, in such a version"},
          {"--gpu", &gpus_, "sm_NN", "Check device code against this GPU, not those present"},
          {"--probe", &probe_, "", "Load each known library in a child process, and ask it for its version"},
      });
}

void Output::declare_presentation(Flags& flags) {
  flags.insert(
      flags.end(),
      {
          {"-o,--output", &path_, "FILE", "Also save the report as JSON; {host}, {rank} and {pid} expand"},
          {"--json", &json_, "", "Print JSON in place of text"},
          {"--format", &format_, "FORMAT", "text, json, markdown, html or dot"},
          {"--all", &all_, "", "List every object, and notes in full"},
          {"--strict", &strict_, "", "Let warnings fail too"},
          {"--ignore", &ignored_, "CODE[:GLOB]", "Drop known findings, all or those whose culprit matches"},
          {"--config", &config_, "FILE", "Read settings from here, not from the nearest .ldproof.conf"},
      });
}

void Output::prepare() {
  if (json_) format_ = "json";
  if (!any_glob_matches("text json markdown html dot", format_))
    throw InputError(fmt::format("there is no format `{}`; use text, json, markdown, html or dot", format_));
  for (const std::string& text : required_) validate_requirement(text);
  for (const std::string& list : std::exchange(gpus_, {})) {
    for (std::string_view gpu : split(list, ",;")) {
      if (normalise_gpu(gpu).empty())
        throw InputError(fmt::format("--gpu: `{}` is not like sm_90 or 9.0", gpu));
      add_unique(gpus_, normalise_gpu(gpu));
    }
  }
  if (!baseline_path_.empty()) baseline_ = stack_of(read_baseline(baseline_path_));
  for (const std::string& rule : ignored_) validate_ignore_rule(rule, "--ignore");
  for (std::string& rule : read_ignore_rules(config_)) ignored_.push_back(std::move(rule));
}

Detail Output::detail(bool shows_stack) const {
  std::optional<DriverReport> driver = find_driver();
  bool is_whole = !is_text() || !path_.empty() || all_;
  bool is_judged = baseline_ || !required_.empty() || !gpus_.empty() || probe_ || driver;
  Detail detail{.objects = is_whole || shows_stack || is_judged,
                .identity = is_whole || shows_stack || is_judged,
                .shadows = is_whole,
                .cuda = driver || !required_.empty(),
                .gpu_code = !gpus_.empty() || (driver && !driver->gpus.empty()),
                .gpus = gpus_,
                .will_probe = probe_};
  if (gpus_.empty() && driver)
    for (const GpuReport& gpu : driver->gpus)
      if (!gpu.target.empty()) add_unique(detail.gpus, gpu.target);
  // A gate does not take a package's word for a file's bytes.
  detail.hashes = hash_ || (baseline_ && was_saved_with_every_hash(*baseline_)) ? Detail::kHashAll
                  : baseline_                                                   ? Detail::kHashWithoutBuildId
                  : !path_.empty() || format_ == "json"                         ? Detail::kHashUnidentified
                                                                                : Detail::kHashNone;
  return detail;
}

void Output::complete(Report& report) const {
  if (std::exchange(is_complete_, true)) return;
  if (report.was_saved && (probe_ || !gpus_.empty()))
    throw InputError("--probe and --gpu read the libraries themselves, so they do not take a saved report");
  size_t before = report.findings.size();
  auto add = [&](std::vector<Finding> some) {
    std::move(some.begin(), some.end(), std::back_inserter(report.findings));
  };
  if (!report.was_saved) {
    if (!lasting_machines().empty() && report.root.empty()) report.root = lasting_machines()[0]->files.root();
    if (probe_) probe_versions(report);
    if (!report.processes.empty() || report.command == "versions") report.driver = find_driver();
    add(judge_driver(report));
    add(judge_gpu_code(report, gpus_));
  }
  mask_secrets(report);
  // An earlier comparison's verdict makes way for this one's.
  before -= std::erase_if(report.findings,
                          [&](const Finding& f) { return baseline_ && f.code == "baseline-drift"; });
  if (baseline_)
    judge_drift(*baseline_, stack_of(report), {report.rank, report.host, baseline_path_}, report);
  for (const std::string& text : required_)
    if (auto finding = judge_requirement(report, text)) add({*finding});
  if (report.findings.size() != before) sort_findings(report.findings);
  std::erase_if(report.findings, [&](const Finding& finding) { return is_ignored(finding, ignored_); });
}

std::string Output::render(const Report& report, int descriptor) const {
  if (format_ == "markdown") return render_markdown(report, all_);
  if (format_ == "html") return render_html(report);
  if (format_ == "dot") return render_dot(report);
  Page page(describe_terminal(descriptor));
  write_versions(page, report.versions);
  write_probes(page, report);
  write_groups(page, report, all_);
  page.gap();
  return page.text() + render_text(report, describe_terminal(descriptor), all_);
}

int Output::deliver(Report& report, int descriptor, const std::optional<std::string>& text) const {
  std::set<std::string> already_shown;
  for (const Finding& finding : report.findings) already_shown.insert(finding.code);
  complete(report);
  throw_if_a_file_shrank();
  Strings problems = report.unreadable;
  std::string json = path_.empty() && format_ != "json" ? "" : to_json(report);
  try {
    if (!path_.empty()) write_atomically(expand_output_name(path_, report), json);
  } catch (const InputError& error) {
    problems.push_back(std::string("the report was not saved: ") + error.what());
  }
  for (const std::string& problem : problems) complain(problem);
  std::string view = format_ == "json"   ? std::move(json)
                     : text && is_text() ? *text
                                         : render(report, descriptor);
  if (text && is_text()) {
    Report added;
    std::copy_if(report.findings.begin(), report.findings.end(), std::back_inserter(added.findings),
                 [&](const Finding& finding) { return !already_shown.contains(finding.code); });
    Page page(describe_terminal(descriptor));
    write_probes(page, report);
    write_findings(page, added, all_);
    view += page.text();
  }
  write_descriptor(descriptor, view, "the output");
  // An odd rank is an answer even when another rank's report is damaged.
  if (report.command == "diff" && report.count(Severity::kError)) return kFaultFound;
  if (!problems.empty()) return kBadInput;
  return report.count(Severity::kError) || (strict_ && report.count(Severity::kWarning)) ? kFaultFound
                                                                                         : kClean;
}

int Output::deliver_after(Report& report, int command_status) const {
  std::signal(SIGPIPE, SIG_IGN);
  int own_status = kBadInput;
  try {
    own_status = deliver(report, STDERR_FILENO);
  } catch (const InputError& error) {
    complain(error.what());
    // A gate that could not be judged is not met.
    if (!command_status && (baseline_ || !required_.empty())) return kBadInput;
  }
  if (command_status || strict_) return command_status ? command_status : own_status;
  return std::any_of(report.findings.begin(), report.findings.end(), is_gate) ? kFaultFound : kClean;
}

}  // namespace ldproof
