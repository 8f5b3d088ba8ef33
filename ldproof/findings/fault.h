// The diagnoses of one cause, on their way to a finding.
#pragma once

#include "findings/diagnosis.h"

namespace ldproof {

// What a change does to a fault, from the worst to the best.
enum class Cure : uint8_t {
  kFaultStays,
  kNewError,    // the fault goes, and one that was not there before stops the load
  kOtherFault,  // the fault goes, and one that is reported too stops the load
  kNewWarning,
  kCured,
};

// One fix: a remedy, and any further ones that the load needs after it.
struct Attempt {
  Remedies steps;
  Proof proof = Proof::kNotTried;
  std::optional<Cure> cure;
  std::optional<Diagnosis> obstacle;  // what is left
  Strings moved;
  std::optional<bool> worked;  // in a rerun

  bool is_verified() const { return cure == Cure::kCured; }
};

struct Fault {
  Diagnoses members;  // the one that leads comes first
  Severity severity = Severity::kNote;
  std::vector<Attempt> attempts;

  const Diagnosis& lead() const { return members[0]; }
};
using Faults = std::vector<Fault>;

// Errors first, then by rank. Equal ones keep their order.
Faults merge_by_cause(Diagnoses diagnoses);

}  // namespace ldproof
