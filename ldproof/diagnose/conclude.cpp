#include "diagnose/situation.h"

namespace ldproof {

Diagnoses examine(const Machine&, const Situation&, const DiagnosisOptions&) { return {}; }
std::vector<Finding> conclude(const Machine&, Diagnoses, const DiagnosisOptions&) { return {}; }

}  // namespace ldproof
