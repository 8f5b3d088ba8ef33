#include "report/report.h"

#include <fmt/core.h>

#include <csignal>

#include "base/path.h"

namespace ldproof {

std::string_view severity_name(Severity severity) {
  return severity == Severity::kError ? "error" : severity == Severity::kWarning ? "warning" : "note";
}

const ObjectReport* ProcessReport::object(std::string_view path) const {
  auto found = std::find_if(objects.begin(), objects.end(),
                            [&](const ObjectReport& object) { return object.path == path; });
  return found == objects.end() ? nullptr : &*found;
}

size_t Report::count(Severity severity) const {
  return std::count_if(findings.begin(), findings.end(),
                       [&](const Finding& finding) { return finding.severity == severity; });
}

Strings Report::command_line() const {
  if (!argv.empty() || command != "run" || processes.empty()) return argv;
  return processes[0].argv;
}

std::optional<int64_t> Report::command_status() const {
  if (status) return status;
  for (const ProcessReport& process : processes)
    if (process.status && !process.rank) return process.status;
  return std::nullopt;
}

std::string twin_key(const ObjectReport& object) {
  std::string name = object.soname.empty() ? base_name(object.realpath) : object.soname;
  return object.component->name + " " + name.substr(0, name.find_first_of("-."));
}

std::string ranks_text(const std::vector<int64_t>& ranks) {
  constexpr size_t kMostRuns = 12;
  Strings runs;
  for (size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] <= ranks[last] + 1) ++last;
    runs.push_back(std::to_string(ranks[first]));
    if (ranks[last] != ranks[first]) runs.back() += fmt::format("-{}", ranks[last]);
  }
  bool is_one = !ranks.empty() && ranks.front() == ranks.back();
  return (is_one ? "rank " : "ranks ") + some_of(runs, kMostRuns);
}

std::string status_text(int64_t status) {
  if (status > 128 && status <= 128 + SIGSYS)
    return fmt::format("exit status {} ({})", status, signal_name(static_cast<int>(status - 128)));
  return fmt::format("exit status {}", status);
}

std::string origin_text(std::string_view found_by) {
  constexpr std::pair<std::string_view, const char*> kOrigins[] = {
      {"path", "by its path"},
      {"preload", "as a preload"},
      {"RPATH", "from an RPATH"},
      {"LD_LIBRARY_PATH", "from LD_LIBRARY_PATH"},
      {"RUNPATH", "from a RUNPATH"},
      {"cache", "from ld.so.cache"},
      {"default", "from a system folder"}};
  for (auto [rule, words] : kOrigins)
    if (rule == found_by) return words;
  return "";
}

}  // namespace ldproof
