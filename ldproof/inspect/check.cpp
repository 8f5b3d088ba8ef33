#include "inspect/check.h"

#include "base/error.h"

namespace ldproof {

void check_targets(const Machine& machine, const CheckRequest& request, Report& report) {
  for (const std::string& target : request.targets) {
    try {
      Process process(machine.system, {target, request.environment}, request.depth);
      for (const OpenCall& call : request.dlopens) process.open(call);
      process.settle();
      report.processes.push_back(describe_process(machine, process, request.detail));
    } catch (const InputError& error) {
      report.unreadable.emplace_back(error.what());
    }
  }
}

}  // namespace ldproof
