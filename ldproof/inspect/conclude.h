// The start and the end that every command shares.
#pragma once

#include "findings/evidence.h"

namespace ldproof {

// With the host's name and the rank.
Evidence start_evidence(const std::string& command);
// Under --root the driver is the one that the root's own /proc shows.
std::optional<DriverReport> find_driver(const std::string& root, const Policy& policy);
// Adds the driver and the probes' answers, and analyzes.
Report conclude(Evidence evidence, const Policy& policy);

}  // namespace ldproof
