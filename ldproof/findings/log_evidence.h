// A log, and the means to stage on this machine what it tells of.
#pragma once

#include <functional>

#include "findings/diagnosis.h"
#include "logs/symptom.h"

namespace ldproof {

struct Reenactment {
  Diagnoses diagnoses;
  std::optional<Subject> logged;  // the loader's failure that the log quotes, where it quotes one
};

struct LogEvidence {
  const Log& log;
  // The files here that a message may be about, the likeliest first.
  std::function<Strings(const Symptom&)> suspects_of;
  std::function<Reenactment(const Symptom&, const std::string& suspect)> reenact;
};

}  // namespace ldproof
