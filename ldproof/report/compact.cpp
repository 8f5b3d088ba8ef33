#include "report/compact.h"

#include <unordered_map>

#include "report/json.h"

namespace ldproof {
namespace {

// By way of the JSON, so that no field can be forgotten.
std::string likeness_of(const ProcessReport& process) {
  Report alone{.processes = {process}};
  ProcessReport& copy = alone.processes[0];
  copy.pid = copy.parent = std::nullopt;
  copy.pids.clear();
  copy.argv.clear();
  return to_json(alone);
}

std::vector<int64_t> pids_of(const ProcessReport& process) {
  if (process.pids.empty()) return {*process.pid};
  return process.pids;
}

}  // namespace

void fold_equal_processes(Report& report) {
  std::vector<ProcessReport> entries;
  std::unordered_map<std::string, size_t> places;
  for (ProcessReport& process : report.processes) {
    size_t place = entries.size();
    if (process.pid) place = places.try_emplace(likeness_of(process), place).first->second;
    if (place == entries.size()) {
      entries.push_back(std::move(process));
      continue;
    }
    ProcessReport& first = entries[place];
    if (first.pids.empty()) first.pids = pids_of(first);
    for (int64_t pid : pids_of(process)) first.pids.push_back(pid);
    if (first.parent != process.parent) first.parent.reset();
  }
  report.processes = std::move(entries);
}

}  // namespace ldproof
