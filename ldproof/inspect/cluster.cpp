// Reports are read a batch at a time on every core, and only one stack is kept of each kind, so memory does
// not grow with the number of equal ranks.
#include "inspect/cluster.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/io.h"
#include "base/path.h"
#include "inspect/saved_findings.h"
#include "report/json.h"
#include "system/file_system.h"
#include "system/folder_walk.h"

namespace ldproof {
namespace {

struct Reading {
  Report report;  // without its processes
  std::vector<RankRecord> records;
  size_t left_out = 0;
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
    // The result of an earlier `diff` may lie in the same folder.
    if (report.command == "diff") return {};
    std::vector<RankRecord> records = split_into_ranks(report, path, reading.left_out);
    for (const RankRecord& record : records)
      if (record.stack.libraries.empty() && !record.member.status.value_or(0))
        throw Malformed(path, "the report lists no libraries");
    report.processes = {};
    reading.report = std::move(report);
    reading.records = std::move(records);
  } catch (const InputError& error) {
    reading.problem = error.what();
  }
  return reading;
}

bool has_failed(const Report& report) { return report.command_status().value_or(0); }

// Returns false if they are no baseline and later report, but two ranks of a job.
bool gather_pair(const Strings& paths, Evidence& evidence) {
  std::vector<SavedReport> pair;
  for (const std::string& path : paths) pair.push_back({path, read_baseline(path)});
  if (pair[0].report.rank && pair[1].report.rank && pair[0].report.rank != pair[1].report.rank) return false;
  // A run that works is the standard, whichever was named first.
  if (has_failed(pair[0].report) && pair[1].report.command_status() == 0) std::swap(pair[0], pair[1]);
  const Report &before = pair[0].report, &after = pair[1].report;
  for (const Finding& finding : after.findings) {
    bool is_new = std::ranges::none_of(before.findings, [&](const Finding& earlier) {
      return earlier.code == finding.code && earlier.severity == finding.severity &&
             base_name(earlier.culprit) == base_name(finding.culprit);
    });
    if (finding.severity == Severity::kError && (is_new || has_failed(after)) &&
        code_named(finding.code) != Code::kBaselineDrift)
      evidence.diagnoses.push_back(diagnosis_of(finding));
  }
  if (!evidence.diagnoses.empty()) evidence.report.plan = after.plan;
  evidence.before_and_after = std::move(pair);
  return true;
}

}  // namespace

Report read_baseline(const std::string& path) {
  Report report = parse_report(read_input(path), path, true);
  if (std::all_of(report.processes.begin(), report.processes.end(),
                  [](const auto& p) { return p.objects.empty(); }))
    throw Malformed(path, "the report lists no libraries to compare; save one with run, check or pid");
  return report;
}

void gather_reports(const DiffRequest& request, Evidence& evidence) {
  constexpr size_t kBatch = 64;
  const Strings& paths = request.paths;
  Report& report = evidence.report;
  // `diff` may itself run in a job, and is no rank of it.
  report.rank.reset();
  report.world_size.reset();
  report.job.reset();
  FileSystem files;
  bool has_folder =
      std::ranges::any_of(paths, [&](const std::string& path) { return files.is_folder(path); });
  if (paths.empty() || (paths.size() == 1 && !has_folder && !request.has_gate))
    throw InputError("diff needs two reports, or a folder of them");
  if (paths.size() == 2 && !has_folder && !request.has_baseline && gather_pair(paths, evidence)) return;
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
  JobBuilder builder;
  SavedFindings findings;
  size_t left_out = 0;
  std::vector<Reading> batch;
  for (size_t start = 0; start < inputs.size(); start += kBatch) {
    batch.resize(std::min(kBatch, inputs.size() - start));
    parallel_for(batch.size(), [&](size_t i) { batch[i] = read_ranks(inputs[start + i]); });
    for (const Reading& reading : batch) {
      if (!reading.problem.empty()) report.unreadable.push_back(reading.problem);
      left_out += reading.left_out;
      std::vector<size_t> members;
      for (const RankRecord& record : reading.records) members.push_back(builder.add(record));
      findings.add(reading.report, reading.records, members);
    }
  }
  batch.clear();
  // Files that were picked by name mix jobs and leave out ranks on purpose.
  if (has_folder || !request.job.empty()) left_out += builder.drop_other_jobs(request.job);
  if (left_out) {
    std::string way = "to compare them all the same, name the files";
    if (!builder.other_ids().empty()) way = "`--job` picks another: " + join(builder.other_ids(), ", ");
    evidence.gaps.push_back({Gap::kOtherJobs, "", way, left_out});
  }
  std::vector<SharedDiagnosis> diagnoses = findings.finish(builder, evidence);
  builder.finish(has_folder ? Coverage::kWholeJob : Coverage::kChosen, std::move(diagnoses), evidence);
  if (!evidence.job && report.unreadable.empty()) throw InputError("there are only results of `diff` here");
}

}  // namespace ldproof
