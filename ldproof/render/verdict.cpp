#include "render/verdict.h"

#include <fmt/core.h>

namespace ldproof {
namespace {

std::string origin_of(const Report& report) {
  std::string origin = "ldproof ";
  if (!report.ldproof_version.empty()) origin += report.ldproof_version + " ";
  origin += report.command;
  if (!report.root.empty()) {
    origin += ", in " + report.root;
  } else if (!report.host.empty()) {
    origin += ", on " + report.host;
  }
  if (!report.distribution.empty()) origin += " (" + report.distribution + ")";
  if (report.rank) origin += fmt::format(", rank {}", *report.rank);
  return origin;
}

}  // namespace

Opening opening_of(const Report& report) {
  Strings counts;
  for (Severity severity : {Severity::kError, Severity::kWarning, Severity::kNote})
    if (size_t count = report.count(severity)) counts.push_back(counted(count, severity_name(severity)));
  bool has_faults = report.count(Severity::kError) || report.count(Severity::kWarning);
  std::optional<int64_t> status = report.command_status();
  std::string clean = "no errors or warnings";
  if (status.value_or(0)) clean = "the command failed for a reason that its libraries do not show";
  if (report.link_failed) clean = "no cause found";
  if (!has_faults) counts.insert(counts.begin(), clean);
  if (!report.unreadable.empty())
    counts.push_back(counted(report.unreadable.size(), "input") + " not checked");
  return {join(counts, ", "),
          !has_faults && !status.value_or(0) && !report.link_failed && report.unreadable.empty(),
          short_command(report.command_line()), status ? status_text(*status) : "", origin_of(report)};
}

void write_verdict(Page& page, const Report& report) {
  Opening opening = opening_of(report);
  page.gap();
  page.line({{opening.counts, opening.is_clean ? Style::kGreen : Style::kBold},
             {report.summary.empty() ? "" : ": " + report.summary}});
}

void write_opening(Page& page, const Report& report) {
  Opening opening = opening_of(report);
  write_verdict(page, report);
  std::string label = opening.status.empty() ? "command: " : opening.status + " from: ";
  if (!opening.command.empty()) page.line({{label, Style::kFaint}, {opening.command}});
  page.line({{opening.origin, Style::kFaint}});
}

std::string short_command(const Strings& argv) {
  constexpr size_t kLongest = 160;
  std::string text = shell_line(argv);
  if (text.size() > kLongest) text = text.substr(0, text.rfind(' ', kLongest)) + " ...";
  return text;
}

bool is_of_job(const Report& report) {
  return !report.rank && !report.groups.empty() && !report.groups[0].members.empty() &&
         report.groups[0].members[0].rank;
}

}  // namespace ldproof
