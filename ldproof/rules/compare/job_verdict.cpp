// The verdict on a whole job: which ranks failed and why, which differ, and which are missing.
#include <fmt/core.h>

#include <utility>

#include "rules/compare/drift.h"
#include "rules/compare/odd_ranks.h"

namespace ldproof {
namespace {

class JobJudge {
 public:
  explicit JobJudge(Evidence& evidence)
      : evidence_(evidence), job_(*evidence.job), states_(states_of_ranks(evidence)) {
    for (size_t i = 0; i < job_.members.size(); ++i) {
      const JobMember& member = job_.members[i];
      by_attempt_[member.report.attempt].push_back(i);
      if (!member.report.attempt && !member.is_agent) present_.push_back(i);
    }
  }

  void judge(const Policy& policy) {
    RankComparison comparison =
        compare_ranks(job_, states_, present_, elect_standard(job_, states_, present_, policy.baseline));
    for (const SharedDiagnosis& shared : job_.diagnoses) name_ranks_of(shared);
    for (OddRanks& oddity : comparison.oddities) add_oddity(std::move(oddity));
    for (const auto& [attempt, members] : by_attempt_) add_failures(attempt, members);
    if (!comparison.doubtful.empty())
      evidence_.diagnoses.push_back(
          note_uncompared(counted(comparison.doubtful.size(), "library", "libraries") +
                              " could not be compared, for want of a build ID or a hash",
                          comparison.doubtful, "save the reports with --hash"));
    note_unfinished_ranks();
    warn_of_absent_ranks();
    Report& report = evidence_.report;
    report.groups = std::move(comparison.groups);
    add_groups_beside_the_job();
    // That of `pid` only counts processes.
    if (report.command != "run") report.summary.clear();
    report.summary = summary(comparison.odd_count) + (report.summary.empty() ? "" : "; " + report.summary);
  }

 private:
  Members those(const Members& members, Ending ending) const {
    Members chosen;
    for (size_t i : members)
      if (states_[i].ending == ending) chosen.push_back(i);
    return chosen;
  }

  // What a restart got past is a warning: the job went on, but its owner did not mean it to fail first.
  void name_ranks_of(const SharedDiagnosis& shared) {
    Diagnosis& diagnosis = evidence_.diagnoses[shared.diagnosis];
    Members now;
    for (size_t i : shared.members)
      if (!job_.members[i].report.attempt) now.push_back(i);
    if (now.empty()) {
      diagnosis.attempt = job_.members[shared.members[0]].report.attempt;
      diagnosis.severity = std::min(diagnosis.severity, Severity::kWarning);
    }
    diagnosis.ranks = rank_numbers(job_, now.empty() ? shared.members : now);
    if (diagnosis.ranks.empty()) diagnosis.add_lasting_fact("in", name_members(job_, shared.members));
  }

  // A rank's own finding about the file that sets it apart has the same cause.
  void add_oddity(OddRanks oddity) {
    Cause cause{Cause::kOddRanks, std::to_string(evidence_.diagnoses.size())};
    for (const SharedDiagnosis& shared : job_.diagnoses) {
      Diagnosis& own = evidence_.diagnoses[shared.diagnosis];
      auto is_odd = [&](size_t i) { return std::ranges::binary_search(oddity.members, i); };
      // A gate keeps its own finding, and so its exit status.
      if (oddity.diagnosis.code == Code::kRankMismatch && own.is_serious() &&
          phase_of(own.code) != Phase::kComparing && oddity.files.contains(own.culprit) &&
          std::ranges::all_of(shared.members, is_odd))
        own.causes.push_back(cause);
    }
    oddity.diagnosis.causes.push_back(cause);
    if (oddity.diagnosis.code == Code::kRankMismatch) odd_ranks_[oddity.members] = evidence_.diagnoses.size();
    evidence_.diagnoses.push_back(std::move(oddity.diagnosis));
  }

  // The finding that the failure of these ranks follows from, if there is one.
  Diagnosis* explanation_for(const Members& failed, const std::optional<int64_t>& attempt) {
    for (const SharedDiagnosis& shared : job_.diagnoses) {
      Diagnosis& diagnosis = evidence_.diagnoses[shared.diagnosis];
      auto is_broken = [&](size_t i) {
        return states_[i].ending == Ending::kBroken && job_.members[i].report.attempt == attempt;
      };
      bool is_fatal = diagnosis.severity == Severity::kError || (diagnosis.attempt && diagnosis.is_serious());
      if (is_fatal && phase_of(diagnosis.code) != Phase::kComparing &&
          std::ranges::any_of(shared.members, is_broken))
        return &diagnosis;
    }
    auto odd = odd_ranks_.find(failed);
    return odd == odd_ranks_.end() ? nullptr : &evidence_.diagnoses[odd->second];
  }

  void add_endings(const Members& members, Diagnosis& diagnosis, const char* label) const {
    constexpr size_t kMostStatuses = 4;
    std::map<std::string, Members> by_ending;
    for (size_t i : members) by_ending[ending_text(states_[i].ending, job_.members[i].report)].push_back(i);
    size_t count = 0;
    for (const auto& [ending, some] : by_ending)
      if (++count <= kMostStatuses)
        diagnosis.add_lasting_fact(label, name_members(job_, some) + " " + ending);
  }

  void add_failures(const std::optional<int64_t>& attempt, const Members& members) {
    Members failed = those(members, Ending::kFailed), stopped = those(members, Ending::kStopped);
    if (Diagnosis* explanation = explanation_for(failed, attempt))
      return add_endings(failed, *explanation, "besides");
    if (failed.empty() && (stopped.empty() || attempt)) return;
    const Members& struck = failed.empty() ? stopped : failed;
    Diagnosis diagnosis{Code::kRankFailed, Severity::kError, name_members(job_, struck)};
    diagnosis.subjects = {{Subject::kTopic, "attempt", std::to_string(attempt.value_or(-1))}};
    diagnosis.ranks = rank_numbers(job_, struck);
    diagnosis.attempt = attempt;
    if (attempt || failed.empty()) diagnosis.severity = Severity::kWarning;
    add_endings(struck, diagnosis, "ending");
    if (failed.empty()) {
      diagnosis.message += fmt::format(" {} stopped from outside", struck.size() == 1 ? "was" : "were");
      diagnosis.advise("look for a time limit, a cancellation, or a failed rank that has no report here");
    } else {
      if (diagnosis.facts.size() > 1) diagnosis.message += " failed";
      if (diagnosis.facts.size() == 1) diagnosis.message = std::exchange(diagnosis.facts, {})[0].text;
      diagnosis.message += ", for a reason that the libraries do not show";
      diagnosis.advise(
          "read what the first rank to fail printed; `ldproof explain LOG` knows many such errors");
    }
    evidence_.diagnoses.push_back(std::move(diagnosis));
  }

  void note_unfinished_ranks() {
    Members unfinished = those(present_, Ending::kUnfinished);
    if (unfinished.empty() || evidence_.report.is_unfinished) return;
    Diagnosis note{Code::kNotChecked, Severity::kNote,
                   "how it ended is unknown for " + name_members(job_, unfinished) +
                       ": still running, or killed together with ldproof"};
    note.subjects = {{Subject::kTopic, "unfinished ranks"}};
    evidence_.diagnoses.push_back(std::move(note));
  }

  void warn_of_absent_ranks() {
    const Report& report = evidence_.report;
    if (report.absent_ranks.empty()) return;
    Diagnosis diagnosis{Code::kNotChecked, Severity::kWarning, "", "", {{Subject::kTopic, "ranks"}}};
    diagnosis.ranks = report.absent_ranks;
    std::string ranks = ranks_text(report.absent_ranks);
    if (report.command == "diff") {
      diagnosis.message = "no readable report for " + ranks;
      diagnosis.advise("see whether the rank was killed, or wrote to a disk of its own node");
    } else if (job_.absent_ranks_may_be_elsewhere) {
      diagnosis.severity = Severity::kNote;
      diagnosis.message =
          "no process here is " + ranks + "; `ldproof diff` compares the reports of several hosts";
    } else {
      diagnosis.message = "no process was seen for " + ranks;
      diagnosis.advise("see whether it has ended, or was never started");
    }
    evidence_.diagnoses.push_back(std::move(diagnosis));
  }

  // Failed launchers, and what failed in earlier attempts.
  void add_groups_beside_the_job() {
    std::map<std::pair<std::optional<int64_t>, std::string>, Members> alike;
    for (size_t i = 0; i < job_.members.size(); ++i) {
      const JobMember& member = job_.members[i];
      if ((member.is_agent || member.report.attempt) && states_[i].has_failed())
        alike[{member.report.attempt, ending_text(states_[i].ending, member.report)}].push_back(i);
    }
    for (const auto& [likeness, members] : alike) {
      const auto& [attempt, ending] = likeness;
      GroupReport group{.label = name_members(job_, members) + ": " + ending, .is_odd = !attempt};
      if (attempt) group.label += fmt::format(" in attempt {}, before a restart", *attempt);
      for (size_t i : members) group.members.push_back(job_.members[i].report);
      std::vector<GroupReport>& groups = evidence_.report.groups;
      groups.insert(attempt ? groups.end() : groups.begin(), std::move(group));
    }
  }

  // "3 of 4 ranks failed, 1 differs".
  std::string summary(size_t odd_count) const {
    size_t absent = job_.absent_ranks_may_be_elsewhere ? 0 : evidence_.report.absent_ranks.size();
    size_t failed = those(present_, Ending::kFailed).size() + those(present_, Ending::kBroken).size();
    std::string total = counted(present_.size() + absent, member_noun(job_));
    Strings parts;
    auto add = [&](size_t count, const char* of_one, const char* of_several) {
      if (count)
        parts.push_back(fmt::format("{}{} {}", count, parts.empty() ? " of " + total : "",
                                    count == 1 ? of_one : of_several));
    };
    add(failed, "failed", "failed");
    add(those(present_, Ending::kStopped).size(), "was stopped", "were stopped");
    add(odd_count, "differs", "differ");
    add(absent, "is missing", "are missing");
    if (parts.empty()) parts.push_back(total + " compared");
    if (size_t restarts = by_attempt_.size() - by_attempt_.count(std::nullopt))
      parts.push_back("after " + counted(restarts, "restart"));
    return join(parts, ", ");
  }

  Evidence& evidence_;
  const JobEvidence& job_;
  std::vector<RankState> states_;
  Members present_;
  std::map<std::optional<int64_t>, Members> by_attempt_;  // none for the last
  std::map<Members, size_t> odd_ranks_;                   // the diagnosis of each set
};

}  // namespace

void judge_job(Evidence& evidence, const Policy& policy) {
  if (evidence.job) JobJudge(evidence).judge(policy);
}

}  // namespace ldproof
