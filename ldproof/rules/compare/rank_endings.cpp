#include "rules/compare/rank_endings.h"

#include <fmt/core.h>

#include <csignal>

namespace ldproof {
namespace {

Ending ending_of(const JobMember& member, bool has_fatal_error) {
  const std::optional<int64_t>& status = member.report.status;
  if (member.report.is_unfinished) return Ending::kUnfinished;
  if (status == 0) return Ending::kWorked;
  if (has_fatal_error && member.is_from_run) return Ending::kBroken;
  if (!status) return Ending::kUnknown;
  for (int signal : {SIGTERM, SIGINT, SIGHUP})
    if (status == 128 + signal) return Ending::kStopped;
  return Ending::kFailed;
}

}  // namespace

std::vector<RankState> states_of_ranks(const Evidence& evidence) {
  const JobEvidence& job = *evidence.job;
  std::vector<RankState> states(job.members.size());
  std::vector<bool> has_fatal_error(states.size());
  for (const SharedDiagnosis& shared : job.diagnoses) {
    const Diagnosis& diagnosis = evidence.diagnoses[shared.diagnosis];
    bool was_error_before_restart = diagnosis.saved && diagnosis.saved->attempt && diagnosis.is_serious();
    if (diagnosis.severity != Severity::kError && !was_error_before_restart) continue;
    for (size_t member : shared.members) {
      states[member].has_error = true;
      if (phase_of(diagnosis.code) != Phase::kComparing) has_fatal_error[member] = true;
    }
  }
  constexpr int64_t kKilled = 128 + SIGKILL;
  std::set<std::optional<int64_t>> attempts_with_own_failure;
  for (size_t i = 0; i < states.size(); ++i) {
    const MemberReport& member = job.members[i].report;
    states[i].ending = ending_of(job.members[i], has_fatal_error[i]);
    if (states[i].has_failed() && member.status != kKilled) attempts_with_own_failure.insert(member.attempt);
  }
  for (size_t i = 0; i < states.size(); ++i) {
    const MemberReport& member = job.members[i].report;
    RankState& state = states[i];
    // A launcher kills the ranks that do not stop. Where nothing else failed, the kill is the failure.
    bool follows_failure = attempts_with_own_failure.contains(member.attempt);
    if (state.ending == Ending::kFailed && member.status == kKilled && follows_failure)
      state.ending = Ending::kStopped;
  }
  bool has_any_failed = false;
  for (size_t i = 0; i < states.size(); ++i)
    has_any_failed |= states[i].has_failed() && !job.members[i].report.attempt;
  // In a job that merely hangs, every rank has had the time to load what it needs.
  for (RankState& state : states) state.is_partial = has_any_failed && state.ending != Ending::kWorked;
  return states;
}

std::string ending_text(Ending ending, const MemberReport& member) {
  switch (ending) {
    case Ending::kUnknown: return "";
    case Ending::kWorked: return "ended well";
    case Ending::kUnfinished: return "still running, or killed with ldproof";
    case Ending::kStopped: return "stopped by " + signal_name(static_cast<int>(*member.status - 128));
    default: return member.status ? "failed with " + status_text(*member.status) : "failed";
  }
}

std::vector<int64_t> rank_numbers(const JobEvidence& job, const Members& members) {
  std::set<int64_t> numbers;
  for (size_t member : members)
    if (std::optional<int64_t> rank = job.members[member].report.rank) numbers.insert(*rank);
  return {numbers.begin(), numbers.end()};
}

std::string name_members(const JobEvidence& job, const Members& members) {
  Strings names, hosts;
  std::set<std::string_view> seen;
  for (size_t place : members) {
    const MemberReport& member = job.members[place].report;
    if (member.rank) {
      if (!member.host.empty() && seen.insert(member.host).second) hosts.push_back(member.host);
    } else if (job.members[place].is_agent) {
      names.push_back("the launcher on " + member.host);
    } else {
      names.push_back(member.file.empty() ? member.host : member.host + " (" + member.file + ")");
    }
  }
  if (std::vector<int64_t> ranks = rank_numbers(job, members); !ranks.empty()) {
    std::string place;
    if (!hosts.empty()) place = " on " + some_of(hosts);
    if (hosts.size() > 3) place = " on " + counted(hosts.size(), "host");
    names.insert(names.begin(), ranks_text(ranks) + place);
  }
  return some_of(names);
}

std::string_view member_noun(const JobEvidence& job) {
  bool has_ranks =
      std::ranges::any_of(job.members, [](const JobMember& one) { return one.report.rank.has_value(); });
  return has_ranks ? "rank" : "report";
}

}  // namespace ldproof
