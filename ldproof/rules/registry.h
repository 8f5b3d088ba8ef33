// The rules, by what they read.
#pragma once

#include "findings/build_evidence.h"
#include "findings/evidence.h"
#include "findings/link_evidence.h"
#include "findings/log_evidence.h"
#include "findings/process_evidence.h"
#include "findings/wheel_evidence.h"

namespace ldproof {

Diagnoses apply_process_rules(const Machine& machine, const ProcessEvidence& process);
Diagnoses apply_file_rules(const Machine& machine, const FileEvidence& file);
Diagnoses apply_link_rules(const LinkEvidence& link);
Diagnoses apply_build_rules(const Machine& machine, const FailedStep& step);
Diagnoses apply_toolchain_rules(const Machine& machine, const Toolchain& tools);
// The diagnoses from `first` on are those of its files.
void apply_wheel_rules(const Machine& machine, const WheelEvidence& wheel, size_t first, Diagnoses& found);
Diagnoses apply_log_rules(const LogEvidence& log);
// Those that read the report, saved reports and the rest of what a command has gathered.
void apply_report_rules(Evidence& evidence, const Policy& policy);

}  // namespace ldproof
