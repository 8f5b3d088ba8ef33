#include "cli/report_path.h"

#include <fmt/core.h>

#include <cstdio>

#include "base/error.h"
#include "base/io.h"
#include "report/json.h"
#include "system/file_system.h"

namespace ldproof {
namespace {

// A launcher's report is no rank's, and is named after the rank that an outer launcher gave ldproof.
std::optional<Rank> rank_for_name(const Report& report) {
  if (report.rank) return Rank{*report.rank, report.job.value_or(Job())};
  return rank_in(own_environment());
}

}  // namespace

std::string expand_report_path(const std::string& pattern, const Report& report, int own_pid) {
  bool is_of_one_process = report.command == "pid" && report.processes.size() == 1;
  Rank rank = rank_for_name(report).value_or(Rank());
  const std::pair<std::string_view, std::string> values[] = {
      {"{host}", report.host},
      {"{rank}", std::to_string(rank.number)},
      {"{attempt}", std::to_string(rank.job.attempt)},
      {"{pid}", std::to_string(is_of_one_process ? report.processes[0].pid.value_or(0) : own_pid)}};
  std::string name = pattern;
  for (const auto& [token, value] : values)
    for (size_t at = 0; (at = name.find(token, at)) != name.npos; at += value.size())
      name.replace(at, token.size(), value);
  return name;
}

std::string risk_of_overwriting(const std::string& pattern, const Report& report, int own_pid) {
  if (!contains(pattern, "{rank}") || contains(pattern, "{pid}") || rank_for_name(report)) return "";
  return fmt::format(
      "no launcher has set a rank, so {{rank}} is 0 and other processes may overwrite `{}`; add {{pid}} to "
      "the name",
      expand_report_path(pattern, report, own_pid));
}

void keep_earlier_attempt(const std::string& path, int64_t attempt) {
  if (!attempt || !FileSystem().is_file(path)) return;
  int64_t earlier = 0;
  try {
    earlier = parse_report(read_input(path), path, true).job.value_or(Job()).attempt;
  } catch (const InputError&) {
    return;  // it is no report
  }
  if (earlier >= attempt) return;
  std::string_view stem = path;
  if (stem.ends_with(".json")) stem.remove_suffix(5);
  std::string kept = fmt::format("{}.attempt-{}{}", stem, earlier, path.substr(stem.size()));
  if (std::rename(path.c_str(), kept.c_str()) != 0) throw_system_error(kept, errno);
}

}  // namespace ldproof
