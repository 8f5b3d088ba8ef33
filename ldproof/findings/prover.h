// Tries fixes. The model, the relink and the rerun are three scenarios, and share this one test of a cure.
#pragma once

#include <set>

#include "findings/fault.h"
#include "findings/scenario.h"

namespace ldproof {

// Recognises a fault in another replay, by its code and either its cause or its culprit and subject.
class FaultIndex {
 public:
  void add(const Diagnosis& diagnosis);
  bool holds(const Diagnosis& diagnosis) const;

 private:
  std::set<std::pair<Code, Cause>> causes_;
  std::set<std::tuple<Code, std::string, Subject>> subjects_;
};

class Prover {
 public:
  // `faults` includes the ignored ones, which no fix is blamed for. `rerun` is null without --try-fixes.
  Prover(const Faults& faults, const Scenario* rerun);

  // Lists the fault's remedies as attempts, and marks those that no replay can judge.
  void replay_control(Fault& fault);
  void verify(Fault& fault);
  // What these steps together do to a fault. `cure` is unset if nothing could try them.
  Attempt attempt(const Fault& fault, Remedies steps);
  // The fault as it shows once the steps are taken; null if it is gone, or if that cannot be tried.
  const Diagnosis* remainder(const Fault& fault, const Remedies& steps);
  // Lets the real command overrule the model, where the steps only set variables.
  void rerun(const Fault& fault, Attempt& attempt);
  // Lifts the limit on trials, for the plan's last one.
  void allow_more_trials() { trial_counts_.clear(); }

 private:
  // What of a fault shows in one scenario.
  struct Sighting {
    const Scenario* scenario = nullptr;
    FaultIndex members;
    Strings loads;
    Strings failed_in_control;
    // The model cannot see a program give up after a failed dlopen, so there that fault is only a note.
    Severity in_control = Severity::kNote;
    FaultIndex known;  // the control's errors and warnings
  };

  const std::vector<Sighting>& sightings_of(const Fault& fault);
  std::optional<Sighting> sight(const Scenario& scenario, const std::vector<const Diagnosis*>& members);
  const Trial* trial(const Scenario& scenario, const Change& change);
  std::pair<Cure, const Diagnosis*> judge(const Sighting& sighting, const Change& change,
                                          const Trial& trial) const;
  void add_further_steps(const Fault& fault, Attempt& first);

  const Scenario* rerun_;
  FaultIndex reported_;
  std::map<const Fault*, std::vector<Sighting>> sightings_;
  std::map<std::pair<const Scenario*, Change>, std::optional<Trial>> trials_;
  std::map<const Scenario*, size_t> trial_counts_;
};

}  // namespace ldproof
