// Something that went wrong and can be tried again: a modelled process, a link or a command.
#pragma once

#include "findings/diagnosis.h"

namespace ldproof {

struct Trial {
  Diagnoses diagnoses;
  bool failed = false;   // the start of the process, the link or the command
  Strings failed_loads;  // dlopen names
  Strings moved;         // files that had a copy of their own, and now get the intended library
};

class Scenario {
 public:
  virtual ~Scenario() = default;

  // What a success here proves.
  virtual Proof proof() const = 0;
  // Equal for scenarios that need only one trial between them, as the workers of a job do.
  virtual std::string identity() const { return ""; }
  // The empty change is the control replay. Nullopt if the trial could not be made.
  virtual std::optional<Trial> try_change(const Change& change) const = 0;
};

}  // namespace ldproof
