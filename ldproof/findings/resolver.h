// Under --resolve: turns an operation that leaves the installer a choice into exact releases that cure.
#pragma once

#include "findings/prover.h"

namespace ldproof {

struct Resolution {
  enum Kind : uint8_t {
    kCures,
    kDoesNoHarm,   // the releases load, and the fault is one that no replay can show
    kNoCandidate,  // none exists, or none that was tried fits
    kUnanswered,   // the installer is absent, offline or broken
  };
  Kind kind = kUnanswered;
  PackageOperation exact;
  std::string reason;  // for the last two
};

class Resolver {
 public:
  virtual ~Resolver() = default;

  // The first step is a package operation.
  virtual Resolution resolve(const Fault& fault, const Remedies& steps, Prover& prover) = 0;
  // Whether steps that were each resolved also work when all are taken.
  virtual bool work_together(const std::vector<const Fault*>& faults, const Remedies& steps,
                             Prover& prover) = 0;
};

// Goes through the fault's package fixes until one is resolved, and puts that one first.
void resolve_packages(Fault& fault, Resolver& resolver, Prover& prover);

}  // namespace ldproof
