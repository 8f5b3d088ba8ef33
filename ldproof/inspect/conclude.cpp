#include "inspect/conclude.h"

#include <unistd.h>

#include "base/error.h"
#include "findings/analyze.h"
#include "inspect/probe.h"
#include "rules/registry.h"
#include "system/gpu_driver.h"
#include "system/ranks.h"

namespace ldproof {

Evidence start_evidence(const std::string& command) {
  char host[256] = {};
  gethostname(host, sizeof host - 1);
  Rank rank = rank_in(own_environment());
  return {{.command = command,
           .host = host,
           .rank = rank.number,
           .ldproof_version = LDPROOF_VERSION,
           .world_size = rank.world_size}};
}

std::optional<DriverReport> find_driver(const std::string& root) {
  auto driver = read_kernel_driver(FileSystem(root));
  if (!driver) return std::nullopt;
  DriverReport report{driver->version, driver->evidence};
  for (const Gpu& gpu : driver->gpus) report.gpus.push_back({gpu.model, gpu.target});
  return report;
}

Report conclude(Evidence evidence, const Policy& policy) {
  Report& report = evidence.report;
  if (report.was_saved && (policy.probes || !policy.gpus.empty()))
    throw InputError("--probe and --gpu read the libraries themselves, so they do not take a saved report");
  if (policy.probes) probe_versions(report);
  if (!report.was_saved && (!report.processes.empty() || policy.wants_versions))
    report.driver = find_driver(report.root);
  return analyze(std::move(evidence), policy, apply_report_rules);
}

}  // namespace ldproof
