// One set of targets under several interpreters, as before a wheel's release.
#include "base/error.h"
#include "inspect/check.h"
#include "inspect/import_context.h"
#include "inspect/installed.h"

namespace ldproof {

void check_in_environments(const Machine& machine, const CheckRequest& given, const Strings& pythons,
                           Evidence& evidence) {
  Report& report = evidence.report;
  for (const std::string& python : pythons) {
    CheckRequest request = given;
    request.python = resolve_interpreter(machine, python, request.environment);
    if (std::ranges::count(report.environments, request.python, &EnvironmentReport::interpreter)) continue;
    Evidence own;
    check_targets(machine, request, own);
    Interpreter interpreter = read_interpreter(machine.system, request.python);
    EnvironmentReport row{request.python, interpreter.version + (interpreter.is_free_threaded ? "t" : "")};
    if (std::string torch = installed_torch(machine, request.environment, request.python); !torch.empty())
      if (const InstalledTorch* installed = machine.components.torch_around(torch))
        row.torch = installed->version;
    row.is_unchecked =
        !own.report.unreadable.empty() || std::ranges::count(own.gaps, Gap::kNoFiles, &Gap::kind);
    report.environments.push_back(std::move(row));
    for (Diagnosis& diagnosis : own.diagnoses) diagnosis.environment = request.python;
    append(evidence.diagnoses, std::move(own.diagnoses));
    std::ranges::move(own.gaps, std::back_inserter(evidence.gaps));
    std::ranges::move(own.report.processes, std::back_inserter(report.processes));
    for (std::string& line : own.report.unreadable) add_unique(report.unreadable, std::move(line));
  }
  evidence.variables = given.environment;
  report.summary = "predicted for " + counted(report.environments.size(), "environment");
}

}  // namespace ldproof
