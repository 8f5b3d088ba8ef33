#include "render/text.h"

#include <fmt/core.h>

#include <set>

#include "base/path.h"
#include "components/catalogue.h"
#include "render/documents.h"
#include "report/compact.h"

namespace ldproof {
namespace {

void write_fix(Page& page, const Fix& fix) {
  Span mark;
  if (fix.verified) mark = {" (verified)", Style::kGreen};
  if (fix.worked == true) mark = {" (tried: it works)", Style::kGreen};
  if (fix.worked == false) mark = {" (tried: it does not help)", Style::kRed};
  if (fix.proof == Proof::kFailed)
    return page.line({{"not a cure: ", Style::kFaint}, {fix.text}, mark}, 2, 6);
  page.line({{"help: ", Style::kBlue}, {fix.text}, mark}, 2, 6);
  if (!fix.command.empty()) page.verbatim({{fix.command, Style::kBold}}, 8);
}

// With one fault, the plan only repeats one of its fixes.
void write_plan(Page& page, const Report& report) {
  if (!report.plan || report.count(Severity::kError) + report.count(Severity::kWarning) < 2) return;
  page.gap();
  page.line({{"plan: ", Style::kBlue},
             {"paste these lines in order"},
             {report.plan->verified ? " (verified)" : "", Style::kGreen}});
  for (const std::string& command : report.plan->commands) page.verbatim({{command, Style::kBold}}, 8);
}

std::string process_heading(const ProcessReport& process) {
  return process.argv.empty() ? process.target : short_command(process.argv);
}

// A label stands in a column of its own, under which the text must not wrap.
void write_evidence(Page& page, const std::string& line) {
  constexpr size_t kLabelWidth = 11;
  bool has_label = line.size() > kLabelWidth && line[kLabelWidth - 1] == ' ' && line[kLabelWidth] != ' ' &&
                   (line[kLabelWidth - 2] == ' ' || line.find(' ') == kLabelWidth - 1);
  page.line({{line}}, 2, has_label ? kLabelWidth : 2);
}

bool has_more_than_the_runtime(const ProcessReport& process) {
  return std::any_of(process.objects.begin(), process.objects.end(), [](const ObjectReport& object) {
    const ComponentRule* rule = object.component ? rule_for_name(object.soname) : nullptr;
    return object.component && object.component->name != "musl" &&
           !(rule && (rule->traits & kCompilerRuntime));
  });
}

void write_hidden_caveats(Page& page, const Report& report, const std::vector<size_t>& shown) {
  std::map<std::string, Strings> programs;
  for (size_t i = 0; i < report.processes.size(); ++i)
    for (const std::string& caveat : has(shown, i) ? Strings() : report.processes[i].caveats)
      add_unique(programs[caveat], base_name(report.processes[i].target));
  for (const auto& [caveat, names] : programs) page.line({{some_of(names) + ": ", Style::kYellow}, {caveat}});
}

// Launchers and workers repeat one another, and shells load nothing of interest. Only the rest is shown.
void write_processes(Page& page, const Report& report, bool all) {
  std::vector<std::set<std::string_view>> stacks;
  for (const ProcessReport& process : report.processes) {
    auto& stack = stacks.emplace_back();
    for (const ObjectReport& object : process.objects) stack.insert(object.realpath);
  }
  std::vector<size_t> by_size(stacks.size()), shown;
  for (size_t i = 0; i < by_size.size(); ++i) by_size[i] = i;
  std::stable_sort(by_size.begin(), by_size.end(),
                   [&](size_t a, size_t b) { return stacks[a].size() > stacks[b].size(); });
  for (size_t i : by_size) {
    auto covers = [&](size_t other) {
      return std::includes(stacks[other].begin(), stacks[other].end(), stacks[i].begin(), stacks[i].end());
    };
    // One rank stands for a job, whose differences have been listed.
    bool matters = has_more_than_the_runtime(report.processes[i]) && std::ranges::none_of(shown, covers) &&
                   (!is_of_job(report) || (shown.empty() && report.processes[i].rank));
    if (all || matters || (shown.empty() && !report.processes[i].caveats.empty() && i == 0))
      shown.push_back(i);
  }
  if (shown.empty() && !stacks.empty()) shown.push_back(by_size[0]);
  std::sort(shown.begin(), shown.end());
  for (size_t i : shown) {
    const ProcessReport& process = report.processes[i];
    std::string facts = process.observed ? "observed" : "predicted";
    if (process.rank) facts += fmt::format(", rank {}", *process.rank);
    if (process.pid) facts += fmt::format(", pid {}", *process.pid);
    if (!process.pids.empty()) facts += fmt::format(" and {} alike", process.pids.size() - 1);
    if (process.status) facts += fmt::format(", exit status {}", *process.status);
    page.gap();
    page.line({{process_heading(process), Style::kBold},
               {fmt::format("  ({}, {})", facts, counted(process.objects.size(), "object")), Style::kFaint}});
    for (const std::string& caveat : process.caveats) page.line({{"caveat: ", Style::kYellow}, {caveat}}, 2);
    write_stack(page, process, all);
  }
  size_t hidden = 0;
  for (size_t i = 0; i < stacks.size(); ++i)
    if (!std::ranges::binary_search(shown, i)) hidden += process_count(report.processes[i]);
  if (hidden) {
    page.gap();
    write_hidden_caveats(page, report, shown);
    page.line({{counted(hidden, "other process", "other processes") +
                    (is_of_job(report) ? "" : " loaded no further component") + "; --all lists them",
                Style::kFaint}});
  }
}

}  // namespace

std::string package_text(const std::optional<PackageReport>& package) {
  return package ? fmt::format("{} {} ({})", package->name, package->version, package->manager)
                 : "no package";
}

void write_headline(Page& page, const Finding& finding, Style message_style) {
  Style style = Style::kFaint;
  if (finding.severity == Severity::kWarning) style = Style::kYellow;
  if (finding.severity == Severity::kError) style = Style::kRed;
  page.line({{fmt::format("{}[{}]", severity_name(finding.severity), finding.code), style},
             {": " + finding.message, message_style}},
            0, 4);
}

Strings scope_lines(const Finding& finding) {
  Strings lines;
  // The findings on a job name their ranks themselves.
  std::string ranks = finding.ranks.empty() ? "" : ranks_text(finding.ranks);
  if (finding.attempt) ranks += fmt::format(", in attempt {}; the job was then restarted", *finding.attempt);
  if (!contains(finding.message, ranks)) lines.push_back("strikes    " + ranks);
  if (!finding.environments.empty()) lines.push_back("under      " + some_of(finding.environments, 6));
  return lines;
}

void write_findings(Page& page, const Report& report, bool all) {
  bool after_short_note = false;
  for (const Finding& finding : report.findings) {
    bool is_short = finding.severity == Severity::kNote && !all;
    if (!is_short || !after_short_note) page.gap();
    after_short_note = is_short;
    write_headline(page, finding, is_short ? Style::kPlain : Style::kBold);
    if (is_short) continue;
    for (const std::string& line : scope_lines(finding)) write_evidence(page, line);
    for (const std::string& line : finding.evidence) write_evidence(page, line);
    for (const Fix& fix : finding.fixes) write_fix(page, fix);
  }
  write_plan(page, report);
}

std::string render_quietly(const Report& report, const Terminal& terminal) {
  Report serious{.plan = report.plan};
  for (const Finding& finding : report.findings)
    if (finding.severity != Severity::kNote) serious.findings.push_back(finding);
  Page page(terminal);
  write_findings(page, serious, false);
  return page.text();
}

std::string render_text(const Report& report, const Terminal& terminal, bool all) {
  constexpr ptrdiff_t kScreenHeight = 24;
  if (report.command == "doctor" && !all) return render_brief(report, terminal);
  bool nothing_was_read = report.processes.empty() && report.findings.empty() && report.summary.empty() &&
                          report.versions.empty() && !report.unreadable.empty();
  // A tree reads no symbols, so it has no verdict of health to give.
  bool has_verdict = !nothing_was_read && (report.command != "tree" || !report.findings.empty());
  bool has_faults = report.count(Severity::kError) || report.count(Severity::kWarning);
  Page page(terminal);
  if (has_verdict) write_opening(page, report);
  write_environments(page, report);
  write_versions(page, report.versions, all);
  write_probes(page, report);
  write_groups(page, report, all);
  if (report.command == "doctor") {
    page.gap();
    write_stack_line(page, report);
  } else if (report.command == "tree") {
    for (const ProcessReport& process : report.processes) {
      page.gap();
      write_tree(page, process, all);
    }
  } else if (all ||
             ((report.command == "run" || report.command == "pid") && !(is_of_job(report) && has_faults))) {
    write_processes(page, report, all);
  }
  write_findings(page, report, all);
  // The opening has scrolled away by then.
  if (has_verdict && std::ranges::count(page.text(), '\n') >= kScreenHeight) write_verdict(page, report);
  return page.text();
}

}  // namespace ldproof
