// A logged error is explained from the files where they are here and fail the same way, else from the text.
#include <fmt/core.h>

#include "findings/fault.h"
#include "rules/log/log_text.h"

namespace ldproof {
namespace {

// A process may have faults that the log does not show.
bool is_the_logged_fault(const Fault& fault, const Symptom& symptom, const std::optional<Subject>& logged) {
  Code code = fault.lead().code;
  if (phase_of(code) != Phase::kLoading) return false;
  if (logged)
    return std::ranges::any_of(fault.members,
                               [&](const Diagnosis& member) { return has(member.subjects, *logged); });
  if (fault.severity != Severity::kError) return false;
  switch (symptom.kind) {
    case Symptom::kModuleAbsent: return code == Code::kPythonAbiMismatch;
    case Symptom::kInitAbsent: return code == Code::kPythonInitMissing;
    case Symptom::kBadFile: return code <= Code::kLibraryInvalid;
    default: return true;
  }
}

bool is_about_files(const Symptom& symptom) {
  return symptom.kind >= Symptom::kLibraryAbsent && symptom.kind < Symptom::kStubDriver &&
         symptom.kind != Symptom::kLookupFailed && symptom.kind != Symptom::kPreloadIgnored;
}

Diagnoses diagnose_files(const LogEvidence& evidence, const SymptomGroup& group, const std::string& suspect) {
  Reenactment staged = evidence.reenact(*group[0], suspect);
  for (Fault& fault : merge_by_cause(std::move(staged.diagnoses))) {
    if (!is_the_logged_fault(fault, *group[0], staged.logged)) continue;
    add_log_facts(group, fault.members[0]);
    fault.members[0].add_fact("basis", "the files on this machine, which fail in the same way");
    for (Diagnosis& member : fault.members) member.severity = severity_in_log(group);
    return std::move(fault.members);
  }
  return {};
}

Diagnoses diagnose_group(const LogEvidence& evidence, const SymptomGroup& group, size_t& tries_left) {
  const Symptom& symptom = *group[0];
  Strings suspects;
  if (is_about_files(symptom) && severity_in_log(group) != Severity::kNote && tries_left)
    suspects = evidence.suspects_of(symptom);
  for (size_t i = 0; i < suspects.size() && tries_left; ++i, --tries_left)
    if (Diagnoses found = diagnose_files(evidence, group, suspects[i]); !found.empty()) return found;
  bool passes_here = !suspects.empty() && (suspects[0] == symptom.object || suspects[0] == symptom.program);
  std::optional<Diagnosis> diagnosis = diagnose_text(group, passes_here);
  if (!diagnosis) return {};
  std::string basis = "the log's text alone";
  if (passes_here)
    basis += fmt::format(
        ": `{}` is here, but does not fail this way now; the files, the variables or the order of imports "
        "differed",
        suspects[0]);
  diagnosis->add_fact("basis", basis);
  return {std::move(*diagnosis)};
}

}  // namespace

void diagnose_logged_faults(const LogEvidence& evidence, Diagnoses& found) {
  size_t tries_left = 256;
  for (const SymptomGroup& group : group_symptoms(evidence.log))
    append(found, diagnose_group(evidence, group, tries_left));
}

}  // namespace ldproof
