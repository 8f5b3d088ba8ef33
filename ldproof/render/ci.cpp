// The formats that CI systems read.
#include <fmt/core.h>

#include "render/documents.h"
#include "render/escapes.h"
#include "render/text.h"

namespace ldproof {
namespace {

std::string whole_text(const Finding& finding) {
  Page page({});
  write_findings(page, {.findings = {finding}}, true);
  return page.text();
}

std::string opening_text(const Report& report) {
  Page page({});
  write_opening(page, report);
  return page.text();
}

struct TestCase {
  std::string name;
  const char* element = nullptr;  // "failure", "error" or "skipped"; null for a pass
  std::string type, message, text;
};

std::vector<TestCase> test_cases_of(const Report& report, bool strict) {
  std::vector<TestCase> cases;
  for (const Finding& finding : report.findings) {
    TestCase one{finding.code + ": " + finding.message, nullptr, finding.code, finding.message,
                 whole_text(finding)};
    if (finding.code == "not-checked") one.element = "skipped";
    if (finding.severity == Severity::kError || (strict && finding.severity == Severity::kWarning))
      one.element = "failure";
    if (one.element || finding.severity != Severity::kNote) cases.push_back(std::move(one));
  }
  for (const std::string& line : report.unreadable)
    cases.push_back({"not read: " + line, "error", "unreadable", line});
  if (std::optional<int64_t> status = report.command_status();
      status.value_or(0) && !report.count(Severity::kError))
    cases.push_back({"the command", "failure", "command-failed", status_text(*status), opening_text(report)});
  if (cases.empty()) cases.push_back({"no errors or warnings"});
  return cases;
}

std::string workflow_command(std::string_view level, const std::string& title, const std::string& lines) {
  return fmt::format("::{} title={}::{}\n", level,
                     replace_each(printable(title), {{'%', "%25"}, {':', "%3A"}, {',', "%2C"}}),
                     replace_each(trim(lines), {{'%', "%25"}, {'\n', "%0A"}}));
}

}  // namespace

std::string render_junit(const Report& report, bool strict) {
  std::vector<TestCase> cases = test_cases_of(report, strict);
  std::map<std::string, size_t> counts;
  std::string suite = markup_text(printable("ldproof " + report.command)), body;
  for (const TestCase& one : cases) {
    body +=
        fmt::format(R"(    <testcase classname="{}" name="{}">)", suite, markup_text(printable(one.name)));
    if (one.element) {
      ++counts[one.element];
      body += fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)", one.element,
                          markup_text(printable(one.type)), markup_text(printable(one.message)),
                          markup_text(one.text));
    } else if (!one.text.empty()) {
      body += "<system-out>" + markup_text(one.text) + "</system-out>";
    }
    body += "</testcase>\n";
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="{}" hostname="{}" tests="{}" failures="{}" errors="{}" skipped="{}">
{}    <system-out>{}</system-out>
  </testsuite>
</testsuites>
)",
                     suite, markup_text(printable(report.host)), cases.size(), counts["failure"],
                     counts["error"], counts["skipped"], body, markup_text(opening_text(report)));
}

// Every line is a command of ldproof's own, so no path can pose as one.
std::string render_github(const Report& report) {
  std::string out;
  for (const Finding& finding : report.findings) {
    std::string_view level = severity_name(finding.severity);
    if (finding.severity == Severity::kNote) level = "notice";
    if (finding.severity != Severity::kNote || finding.code == "not-checked")
      out += workflow_command(level, "ldproof " + finding.code, whole_text(finding));
  }
  for (const std::string& line : report.unreadable)
    out += workflow_command("error", "ldproof could not read an input", printable(line));
  return out + workflow_command("notice", "ldproof " + report.command, opening_text(report));
}

}  // namespace ldproof
