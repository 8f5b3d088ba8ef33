#include "findings/analyze.h"

#include "findings/plan.h"
#include "findings/wording.h"
#include "report/secrets.h"

namespace ldproof {
namespace {

bool is_ignored(const Policy& policy, Code code, const std::string& culprit) {
  return std::ranges::any_of(policy.ignored,
                             [&](const IgnoreRule& rule) { return rule.matches(code, culprit); });
}

// A saved report brings findings of its own. An earlier comparison's verdict makes way for this one's.
void drop_saved_findings(Report& report, const Policy& policy) {
  std::erase_if(report.findings, [&](const Finding& finding) {
    std::optional<Code> code = code_named(finding.code);
    return code &&
           (is_ignored(policy, *code, finding.culprit) || (policy.baseline && code == Code::kBaselineDrift));
  });
  if (!report.count(Severity::kError) && !report.count(Severity::kWarning)) report.plan.reset();
}

void sort_in_with_saved_findings(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::pair(-static_cast<int>(finding.severity),
                     code_named(finding.code).value_or(Code::kNotChecked));
  });
}

// A finding that names no environment, such as a gate's, counts for all.
void count_for_environments(Report& report) {
  for (EnvironmentReport& row : report.environments) {
    row.errors = row.warnings = 0;
    for (const Finding& finding : report.findings) {
      if (!finding.environments.empty() && !has(finding.environments, row.interpreter)) continue;
      row.errors += finding.severity == Severity::kError;
      row.warnings += finding.severity == Severity::kWarning;
    }
  }
}

}  // namespace

Report analyze(Evidence evidence, const Policy& policy, EvidenceRules apply_rules) {
  Report& report = evidence.report;
  apply_rules(evidence, policy);
  Faults faults = merge_by_cause(std::move(evidence.diagnoses));
  Prover prover(faults, evidence.rerun.get());

  // After merging, so that an ignored cause takes its symptoms with it.
  size_t fault_count = faults.size();
  std::erase_if(faults, [&](const Fault& fault) {
    return is_ignored(policy, fault.lead().code, fault.lead().culprit);
  });
  if (report.was_saved) drop_saved_findings(report, policy);
  // The plan that `diff` took over from the ranks goes with the errors that it was made for.
  if (!report.was_saved && faults.size() != fault_count) report.plan.reset();

  // A fix proves nothing unless the fault shows in the same replay without it.
  for (Fault& fault : faults) prover.replay_control(fault);
  for (Fault& fault : faults) prover.verify(fault);
  if (evidence.resolver)
    for (Fault& fault : faults) resolve_packages(fault, *evidence.resolver, prover);
  PlannedSteps plan = make_plan(faults, prover, evidence.resolver.get());

  for (const Fault& fault : faults) report.findings.push_back(word_finding(fault));
  if (report.was_saved && !faults.empty()) sort_in_with_saved_findings(report.findings);
  count_for_environments(report);
  if (!report.plan && !plan.steps.empty())
    report.plan = {shell_lines(plan.steps, Questions::kNone), plan.is_verified};

  mask_secrets(report);
  return std::move(report);
}

}  // namespace ldproof
