// Reports are read a batch at a time on every core, and only one stack is kept of each kind, so memory does
// not grow with the number of equal ranks.
#include "inspect/cluster.h"

#include <fmt/core.h>

#include <set>

#include "base/error.h"
#include "base/io.h"
#include "base/path.h"
#include "report/json.h"
#include "system/file_system.h"
#include "system/folder_walk.h"

namespace ldproof {
namespace {

struct Reading {
  std::vector<std::pair<std::string, Cohort>> ranks;  // with the stack's digest
  int64_t world_size = 0;
  std::string problem;
};

void add_report_files(const FileSystem& files, const std::string& top, Strings& found, Evidence& evidence) {
  auto is_visible = [](const std::string&, const std::string& name) { return !name.starts_with('.'); };
  Walk walk = walk_folders(files, {top}, {.enters = is_visible, .follows_links = true});
  std::ranges::move(walk.unreadable, std::back_inserter(evidence.report.unreadable));
  for (const std::string& link : walk.upward_links) evidence.gaps.push_back({Gap::kUpwardLink, link});
  for (const std::string& folder : walk.folders)
    for (const FolderEntry& entry : files.list(folder))
      if (entry.kind != FolderEntry::kFolder && is_visible(folder, entry.name) &&
          lower_case(entry.name).ends_with(".json"))
        found.push_back(join_path(folder, entry.name));
}

Reading read_ranks(const std::string& path) {
  Reading reading;
  try {
    Report report = parse_report(read_input(path), path, true);
    reading.world_size = report.world_size.value_or(0);
    // One `pid` report of a host holds several ranks, beside processes that are no part of the job.
    std::map<std::optional<int64_t>, Stack> stacks;
    for (const ProcessReport& process : report.processes)
      if (process.rank && !report.rank)
        stacks.try_emplace(process.rank, empty_stack_of(report)).first->second.add(process);
    if (stacks.empty()) stacks[report.rank] = stack_of(report);
    for (auto& [rank, stack] : stacks) {
      // The result of an earlier `diff` may lie in the same folder.
      if (stack.libraries.empty() && report.command != "diff")
        throw Malformed(path, "the report lists no libraries");
      if (stack.libraries.empty()) continue;
      std::string digest = stack.digest();
      reading.ranks.emplace_back(std::move(digest), Cohort{std::move(stack), {{rank, report.host, path}}});
    }
  } catch (const InputError& error) {
    reading.problem = error.what();
  }
  return reading;
}

class Cohorts {
 public:
  void add(const std::string& digest, Cohort one) {
    auto [place, is_new] = places_.emplace(digest, all.size());
    if (!is_new) return all[place->second].members.push_back(std::move(one.members[0]));
    // Stacks that differ in one library share the others.
    for (auto& [key, copies] : one.stack.libraries)
      for (SharedLibrary& library : copies) library = *libraries_.insert(library).first;
    all.push_back(std::move(one));
  }

  std::vector<Cohort> all;

 private:
  struct ByValue {
    bool operator()(const SharedLibrary& a, const SharedLibrary& b) const { return *a < *b; }
  };
  std::unordered_map<std::string, size_t> places_;
  std::set<SharedLibrary, ByValue> libraries_;
};

void name_absent_ranks(const std::set<int64_t>& ranks, int64_t world_size, Report& report) {
  constexpr size_t kMostListed = 100000;
  if (ranks.empty()) return;
  int64_t last = std::max(world_size - 1, *ranks.rbegin());
  for (int64_t rank = 0; rank <= last && report.absent_ranks.size() < kMostListed; ++rank)
    if (!ranks.contains(rank)) report.absent_ranks.push_back(rank);
}

// Two ranks of a job, or a baseline and a later report.
void gather_pair(const Strings& paths, Evidence& evidence) {
  std::vector<Cohort> pair;
  for (const std::string& path : paths) {
    Report saved = read_baseline(path);
    pair.push_back({stack_of(saved), {{saved.rank, saved.host, path}}});
  }
  std::optional<int64_t> first = pair[0].members[0].rank, second = pair[1].members[0].rank;
  (first && second && first != second ? evidence.ranks : evidence.before_and_after) = std::move(pair);
}

}  // namespace

Report read_baseline(const std::string& path) {
  Report report = parse_report(read_input(path), path, true);
  if (std::all_of(report.processes.begin(), report.processes.end(),
                  [](const auto& p) { return p.objects.empty(); }))
    throw Malformed(path, "the report lists no libraries to compare; save one with run, check or pid");
  return report;
}

void gather_reports(const Strings& paths, Evidence& evidence) {
  Report& report = evidence.report;
  constexpr size_t kBatch = 128;
  FileSystem files;
  bool has_folder =
      std::ranges::any_of(paths, [&](const std::string& path) { return files.is_folder(path); });
  if (paths.size() < 2 && !has_folder) throw InputError("diff needs two reports, or a folder of them");
  if (paths.size() == 2 && !has_folder) return gather_pair(paths, evidence);
  Strings inputs;
  for (const std::string& path : paths) {
    size_t before = inputs.size();
    if (files.is_folder(path)) add_report_files(files, path, inputs, evidence);
    if (!files.is_folder(path)) inputs.push_back(path);
    if (inputs.size() == before && !files.listing_error(path))
      report.unreadable.push_back(fmt::format("`{}`: no .json report in this folder", path));
    std::stable_sort(inputs.begin() + before, inputs.end(),
                     [](const std::string& a, const std::string& b) { return a.size() < b.size(); });
  }
  Cohorts cohorts;
  std::set<int64_t> ranks;
  int64_t world_size = 0;
  std::vector<Reading> batch;
  for (size_t start = 0; start < inputs.size(); start += kBatch) {
    batch.resize(std::min(kBatch, inputs.size() - start));
    parallel_for(batch.size(), [&](size_t i) { batch[i] = read_ranks(inputs[start + i]); });
    for (Reading& reading : batch) {
      if (!reading.problem.empty()) report.unreadable.push_back(reading.problem);
      world_size = std::max(world_size, reading.world_size);
      for (auto& [digest, one] : reading.ranks) {
        if (auto rank = one.members[0].rank) ranks.insert(*rank);
        cohorts.add(digest, std::move(one));
      }
    }
  }
  evidence.ranks = std::move(cohorts.all);
  // Files that were picked by name leave out ranks on purpose.
  if (has_folder) name_absent_ranks(ranks, world_size, report);
}

}  // namespace ldproof
