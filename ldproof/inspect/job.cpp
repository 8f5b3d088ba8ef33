#include "inspect/job.h"

#include <chrono>

#include "base/error.h"

namespace ldproof {
namespace {

int64_t milliseconds_now() {
  using namespace std::chrono;
  return duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
}

const int64_t kStartOfLdproof = milliseconds_now();

bool is_same_job(const std::optional<Job>& a, const std::optional<Job>& b) {
  if (!a || !b) return !a && !b;
  // An elastic job may come back from a restart in another size.
  return a->id == b->id && (a->size == b->size || a->attempt != b->attempt);
}

}  // namespace

std::vector<RankRecord> split_into_ranks(const Report& report, const std::string& file, size_t& left_out) {
  const ProcessReport* last = nullptr;
  for (const ProcessReport& process : report.processes)
    if (process.rank && !report.rank) last = &process;
  std::vector<RankRecord> records;
  if (!last)
    records.push_back({{report.rank, report.host, file, report.command_status(), {}, report.is_unfinished},
                       report.job,
                       {},
                       stack_of(report)});
  std::map<std::pair<int64_t, int64_t>, std::vector<const ProcessReport*>> by_attempt_and_rank;
  std::set<std::pair<std::string, int64_t>> others;
  for (const ProcessReport& process : report.processes) {
    if (!last || !process.rank) continue;
    Job job = process.job.value_or(Job());
    if (is_same_job(process.job, last->job)) {
      by_attempt_and_rank[{job.attempt, *process.rank}].push_back(&process);
    } else {
      others.emplace(job.id, *process.rank);
    }
  }
  left_out += others.size();
  for (const auto& [key, processes] : by_attempt_and_rank) {
    RankRecord record{{key.second, report.host, file}, report.job, processes[0]->job, empty_stack_of(report)};
    for (const ProcessReport* process : processes)
      if (process->status) record.member.status = process->status;
    record.member.is_unfinished = report.is_unfinished && !record.member.status;
    for (const ProcessReport* process : processes) {
      record.stack.add(*process, record.member.status.value_or(0));
      record.pids.push_back(process->pid.value_or(0));
    }
    if (!record.job) record.job = record.inner_job;
    records.push_back(std::move(record));
  }
  for (RankRecord& record : records) {
    record.digest = record.stack.digest();
    record.world_size = record.inner_job ? record.inner_job->size : report.world_size;
  }
  return records;
}

size_t JobBuilder::add(const RankRecord& record) {
  Job own = record.inner_job.value_or(record.job.value_or(Job()));
  entries_.push_back(
      {{record.member, stacks_.add(record.digest, record.stack), record.stack.command == "run"},
       record.job,
       own.launcher,
       own.attempt,
       record.world_size,
       own.local_size});
  return entries_.size() - 1;
}

size_t JobBuilder::drop_other_jobs(const std::string& id) {
  // The ranks of one job run together; this allows for slow starts and for clocks that differ.
  constexpr int64_t kLongestGap = 15 * 60'000;
  constexpr size_t kMostIds = 8;
  const Entry* newest = nullptr;
  for (const Entry& entry : entries_)
    if (entry.job && (id.empty() || entry.job->id == id) &&
        (!newest || entry.job->started > newest->job->started))
      newest = &entry;
  if (!id.empty() && !newest) throw InputError("--job: no report is of the job `" + id + "`");
  if (!newest) return 0;
  // One job for each host, as in a survey of a fleet, is no mixture.
  bool has_several_ranks =
      newest->size > 1 || std::ranges::any_of(entries_, [&](const Entry& entry) {
        return is_same_job(entry.job, newest->job) && entry.member.report.rank != newest->member.report.rank;
      });
  // A node whose launcher failed has Slurm's number, which one of torchrun's workers may have too.
  auto seat_of = [](const Entry& entry) { return std::pair(entry.launcher, entry.member.report.rank); };
  std::map<std::pair<std::optional<Launcher>, std::optional<int64_t>>, const Entry*> latest;
  for (const Entry& entry : entries_) {
    if (!is_same_job(entry.job, newest->job)) continue;
    const Entry*& of_rank = latest[seat_of(entry)];
    if (!of_rank || entry.job->started > of_rank->job->started) of_rank = &entry;
  }
  auto is_stale = [&](const Entry& entry) {
    if (!is_same_job(entry.job, newest->job)) return has_several_ranks || !id.empty();
    // An id may be used again, and the new run then counts its attempts from 0.
    const Entry& successor = *latest[seat_of(entry)];
    bool is_older = entry.job->started < successor.job->started;
    if (is_older && entry.attempt > successor.attempt) return true;
    if (!entry.member.is_from_run || !(entry.size > 1)) return false;
    if (is_older && entry.attempt == successor.attempt && successor.member.is_from_run) return true;
    return entry.attempt >= newest->attempt && entry.job->ended + kLongestGap < newest->job->started;
  };
  size_t dropped = 0;
  for (Entry& entry : entries_) {
    if (!entry.job || !is_stale(entry)) continue;
    entry.is_dropped = true;
    ++dropped;
    if (entry.job->id != newest->job->id && !entry.job->id.empty() && other_ids_.size() < kMostIds)
      add_unique(other_ids_, entry.job->id);
  }
  return dropped;
}

// Under `srun ldproof run -- torchrun`, a node without workers has only the number that Slurm gave it.
void JobBuilder::mark_agents() {
  bool has_launchers = std::ranges::any_of(entries_, [](const Entry& entry) {
    return !entry.is_dropped && entry.job && entry.launcher != entry.job->launcher;
  });
  for (Entry& entry : entries_) {
    if (!has_launchers || !entry.job || entry.launcher != entry.job->launcher) continue;
    entry.member.is_agent = true;
    entry.member.report.rank.reset();
  }
}

// Each node's torchrun counts its own restarts, so a lower number alone does not make an attempt earlier.
void JobBuilder::mark_earlier_attempts() {
  std::map<std::optional<int64_t>, int64_t> last_attempts;
  std::pair<int64_t, int64_t> last_and_its_start = {0, 0};  // the start negated, so that the first one wins
  for (const Entry& entry : entries_) {
    if (entry.is_dropped || !entry.job) continue;
    int64_t& last = last_attempts[entry.member.report.rank];
    last = std::max(last, entry.attempt);
    last_and_its_start = std::max(last_and_its_start, {entry.attempt, -entry.job->started});
  }
  auto [last, negated_start] = last_and_its_start;
  for (Entry& entry : entries_) {
    if (!entry.job || entry.member.is_agent) continue;
    bool was_over = entry.attempt < last && entry.job->ended <= -negated_start;
    if (was_over || entry.attempt < last_attempts[entry.member.report.rank])
      entry.member.report.attempt = entry.attempt;
  }
}

void JobBuilder::name_absent_ranks(Coverage coverage, Evidence& evidence) const {
  constexpr size_t kMostListed = 100000;
  std::set<int64_t> ranks;
  int64_t size = 0;
  std::optional<int64_t> local_size;
  for (const Entry& entry : entries_) {
    const MemberReport& member = entry.member.report;
    if (entry.is_dropped || member.attempt || !member.rank) continue;
    ranks.insert(*member.rank);
    size = std::max({size, entry.size.value_or(0), *member.rank + 1});
    local_size = entry.local_size;
  }
  if (coverage == Coverage::kWholeHost) {
    // Hosts have equal shares, so one that has more than half has all.
    auto seen = std::ssize(ranks);
    int64_t expected = local_size.value_or(2 * seen > size ? size : seen);
    if (seen >= expected && local_size) return;
    evidence.job->absent_ranks_may_be_elsewhere = seen >= expected;
    // A host's ranks are consecutive where its launcher states their number.
    if (expected < size && local_size > 0) {
      for (int64_t rank = *ranks.begin() / expected * expected, end = rank + expected; rank < end; ++rank)
        if (!ranks.contains(rank) && evidence.report.absent_ranks.size() < kMostListed)
          evidence.report.absent_ranks.push_back(rank);
      return;
    }
  }
  for (int64_t rank = 0; rank < size && evidence.report.absent_ranks.size() < kMostListed; ++rank)
    if (!ranks.contains(rank)) evidence.report.absent_ranks.push_back(rank);
}

void JobBuilder::finish(Coverage coverage, std::vector<SharedDiagnosis> diagnoses, Evidence& evidence) {
  if (entries_.empty()) return;
  mark_agents();
  mark_earlier_attempts();
  JobEvidence& job = evidence.job.emplace(JobEvidence{std::move(stacks_)});
  if (coverage != Coverage::kChosen) name_absent_ranks(coverage, evidence);
  std::vector<size_t> places;
  job.members.reserve(entries_.size());
  for (Entry& entry : entries_) {
    places.push_back(job.members.size());
    if (!entry.is_dropped) job.members.push_back(std::move(entry.member));
  }
  for (SharedDiagnosis& shared : diagnoses)
    for (size_t& member : shared.members) member = places[member];
  job.diagnoses = std::move(diagnoses);
  entries_.clear();
}

void gather_live_job(Coverage coverage, Evidence& evidence) {
  Report& report = evidence.report;
  auto has_rank = [](const ProcessReport& process) { return process.rank.has_value(); };
  if (std::ranges::none_of(report.processes, has_rank) ||
      (report.rank && report.processes.size() == 1 && report.command == "pid"))
    return;
  // The rank that ldproof itself was given is its launcher's.
  report.rank.reset();
  for (ProcessReport& process : report.processes) {
    if (!process.job) continue;
    process.job->started = kStartOfLdproof;
    process.job->ended = milliseconds_now();
  }
  size_t left_out = 0;
  std::vector<RankRecord> records = split_into_ranks(report, "", left_out);
  report.world_size = records.back().inner_job->size;
  bool has_launcher = coverage == Coverage::kWholeHost && !std::ranges::all_of(report.processes, has_rank);
  if (records.size() < 2 && !(has_launcher && records[0].inner_job->local_size > 1)) return;
  if (left_out) evidence.gaps.push_back({Gap::kOtherJobs, "", "only the last job is compared", left_out});
  JobBuilder builder;
  std::unordered_map<int64_t, size_t> by_pid;
  for (RankRecord& record : records) {
    // On one host, every lower attempt is an earlier one.
    record.job->started = record.job->ended = 0;
    size_t member = builder.add(record);
    for (int64_t pid : record.pids) by_pid[pid] = member;
  }
  std::vector<SharedDiagnosis> shared;
  for (size_t i = 0; i < evidence.diagnoses.size(); ++i)
    if (auto member = by_pid.find(evidence.diagnoses[i].pid); member != by_pid.end() && member->first)
      shared.push_back({i, {member->second}});
  builder.finish(report.is_unfinished ? Coverage::kChosen : coverage, std::move(shared), evidence);
}

void set_own_rank(const Rank& rank, Report& report) {
  report.rank = rank.number;
  report.world_size = rank.job.size;
  report.job = rank.job;
  report.job->started = kStartOfLdproof;
  report.job->ended = milliseconds_now();
}

}  // namespace ldproof
