#include "findings/resolver.h"

namespace ldproof {
namespace {

// The system's packages are root's business, and a build from source may run anything.
bool can_be_resolved(const Attempt& attempt) {
  const auto* operation = std::get_if<PackageOperation>(&attempt.steps[0].action);
  return operation && std::ranges::all_of(operation->calls, [](const InstallerCall& call) {
           bool is_from_index = call.origin.kind == Origin::kIndex || call.verb == InstallerCall::kInstall ||
                                call.verb == InstallerCall::kRemove;
           return !call.location.empty() && is_from_index && call.verb != InstallerCall::kBuildFromSource;
         });
}

}  // namespace

void resolve_packages(Fault& fault, Resolver& resolver, Prover& prover) {
  if (fault.severity == Severity::kNote || std::ranges::any_of(fault.attempts, &Attempt::is_verified)) return;
  for (auto attempt = fault.attempts.begin(); attempt != fault.attempts.end(); ++attempt) {
    if (!can_be_resolved(*attempt)) continue;
    Resolution resolution = resolver.resolve(fault, attempt->steps, prover);
    attempt->was_sent_to_installer = true;
    attempt->installers_answer = resolution.reason;
    if (resolution.kind == Resolution::kUnanswered) return;
    if (resolution.kind == Resolution::kNoCandidate) {
      attempt->proof = Proof::kFailed;
      continue;
    }
    attempt->proof = Proof::kNotReproducible;
    if (resolution.kind == Resolution::kCures) {
      attempt->proof = Proof::kModelled;
      attempt->cure = Cure::kCured;
      resolution.exact.is_checked = true;
    }
    attempt->steps[0].action = std::move(resolution.exact);
    std::rotate(fault.attempts.begin(), attempt, attempt + 1);
    return;
  }
}

}  // namespace ldproof
