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

}  // namespace

Report analyze(Evidence evidence, const Policy& policy, EvidenceRules apply_rules) {
  Report& report = evidence.report;
  apply_rules(evidence, policy);
  Faults faults = merge_by_cause(std::move(evidence.diagnoses));
  Prover prover(faults, evidence.rerun.get());

  // After merging, so that an ignored cause takes its symptoms with it.
  std::erase_if(faults, [&](const Fault& fault) {
    return is_ignored(policy, fault.lead().code, fault.lead().culprit);
  });
  drop_saved_findings(report, policy);

  // A fix proves nothing unless the fault shows in the same replay without it.
  for (Fault& fault : faults) prover.replay_control(fault);
  for (Fault& fault : faults) prover.verify(fault);
  PlannedSteps plan = make_plan(faults, prover);

  for (const Fault& fault : faults) report.findings.push_back(word_finding(fault));
  if (report.was_saved && !faults.empty()) sort_in_with_saved_findings(report.findings);
  if (!report.plan && !plan.steps.empty())
    report.plan = {shell_lines(plan.steps, Questions::kNone), plan.is_verified};

  mask_secrets(report);
  return std::move(report);
}

}  // namespace ldproof
