#include "inspect/saved_findings.h"

#include <fmt/core.h>

#include "base/path.h"

namespace ldproof {
namespace {

// A launcher's report has a verdict on its own ranks, which the verdict on the whole job replaces.
bool is_worth_carrying(const Finding& finding, const Report& report) {
  std::optional<Code> code = code_named(finding.code);
  bool is_on_job = code == Code::kRankMismatch || code == Code::kRankFailed ||
                   (code == Code::kNotChecked && finding.culprit.empty() && !report.absent_ranks.empty() &&
                    finding.ranks == report.absent_ranks);
  if (is_on_job && !report.groups.empty()) return false;
  return finding.severity != Severity::kNote || code == Code::kNotChecked;
}

// Ranks meet one fault under paths and pids that differ in their numbers.
std::string cause_key(const Finding& finding) {
  return fmt::format("{} {}\n{}\n{}\n{}", finding.code, severity_name(finding.severity),
                     without_numbers(finding.message), base_name(finding.culprit),
                     finding.fixes.empty() ? "" : finding.fixes[0].command);
}

}  // namespace

Diagnosis diagnosis_of(const Finding& saved) {
  Diagnosis diagnosis{code_named(saved.code).value_or(Code::kUnexplained),
                      saved.severity,
                      saved.message,
                      saved.culprit,
                      {{Subject::kTopic, cause_key(saved)}}};
  diagnosis.saved = std::make_shared<Finding>(saved);
  return diagnosis;
}

// Where every rank has a fault of its own, a few are shown and the rest counted.
SavedFindings::Folded& SavedFindings::place_of(const Finding& finding, const Report& report,
                                               std::set<std::string>& new_codes) {
  constexpr size_t kMostVariants = 4;
  std::string key = cause_key(finding), kind = finding.code + std::string(severity_name(finding.severity));
  if (auto known = places_.find(key); known != places_.end()) return folded_[known->second];
  if (new_codes.insert(kind).second) ++variants_[kind];
  if (variants_[kind] <= kMostVariants) {
    places_[key] = folded_.size();
    return folded_.emplace_back(Folded{finding, {}, report.plan});
  }
  auto [place, is_new] = places_.try_emplace(kind, folded_.size());
  if (is_new)
    folded_.push_back({{finding.code,
                        finding.severity,
                        "further reports have such a finding, each for another file",
                        "",
                        {},
                        {{"`ldproof show` prints the one of each report"}}}});
  return folded_[place->second];
}

void SavedFindings::add(const Report& report, const std::vector<RankRecord>& records,
                        const std::vector<size_t>& members) {
  std::set<std::string> new_codes;
  auto carry = [&](const Finding& finding) {
    std::vector<size_t>& having = place_of(finding, report, new_codes).members;
    // Of a rank's attempts, the last one comes last.
    std::map<std::optional<int64_t>, size_t> by_rank;
    for (size_t i = 0; i < records.size(); ++i) {
      const RankRecord& record = records[i];
      bool is_struck = finding.ranks.empty() || !record.inner_job ||
                       std::ranges::binary_search(finding.ranks, *record.member.rank);
      if (is_struck &&
          (!finding.attempt || !record.inner_job || record.inner_job->attempt == finding.attempt))
        by_rank[record.member.rank] = members[i];
    }
    for (const auto& [rank, member] : by_rank) having.push_back(member);
  };
  for (const Finding& finding : report.findings)
    if (is_worth_carrying(finding, report)) carry(finding);
  for (const std::string& line : report.unreadable)
    carry({std::string(name_of(Code::kNotChecked)), Severity::kNote, line});
}

std::vector<SharedDiagnosis> SavedFindings::finish(const JobBuilder& builder, Evidence& evidence) {
  std::vector<SharedDiagnosis> shared;
  std::vector<const Folded*> errors;
  for (Folded& folded : folded_) {
    std::erase_if(folded.members, [&](size_t member) { return !builder.is_kept(member); });
    if (folded.members.empty()) continue;
    shared.push_back({evidence.diagnoses.size(), std::move(folded.members)});
    evidence.diagnoses.push_back(diagnosis_of(folded.finding));
    if (folded.finding.severity == Severity::kError) errors.push_back(&folded);
  }
  auto agrees = [&](const Folded* error) {
    return error->plan && error->plan->commands == errors[0]->plan->commands;
  };
  if (!errors.empty() && errors[0]->plan && std::ranges::all_of(errors, agrees))
    evidence.report.plan = Plan{errors[0]->plan->commands};
  return shared;
}

}  // namespace ldproof
