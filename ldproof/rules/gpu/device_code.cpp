// A library has no device code that the GPU can run.
#include <fmt/core.h>

#include <set>

#include "base/path.h"
#include "components/catalogue.h"
#include "components/gpu_code.h"
#include "rules/gpu/severity.h"

namespace ldproof {
namespace {

struct Coverage {
  ContainerCount served, all;
  Strings lines;

  Coverage(const ObjectReport& object, const std::string& gpu) {
    for (const GpuCodeReport& code : object.gpu_code) {
      all.containers += code.containers;
      all.bytes += code.bytes;
      if (serves_gpu(code.targets, gpu)) {
        served.containers += code.containers;
        served.bytes += code.bytes;
      } else {
        lines.push_back(
            fmt::format("{} with {}", counted(code.containers, "container"), join(code.targets, " ")));
      }
    }
  }
};

std::optional<Diagnosis> judge_object(const ObjectReport& object, const std::string& gpu, Severity worst) {
  Coverage coverage(object, gpu);
  if (coverage.served.containers == coverage.all.containers) return std::nullopt;
  std::string name = object.component ? object.component->name : "";
  bool is_optional = component_has_trait(name, kGpuCodeOptional);
  if (component_has_trait(name, kChoosesGpuCode) && coverage.served.containers) return std::nullopt;
  Diagnosis diagnosis{.code = Code::kGpuArchMissing,
                      .severity = is_optional ? Severity::kNote : worst,
                      .culprit = object.path};
  diagnosis.message = fmt::format("`{}` has no device code for {}", base_name(object.path), gpu);
  if (coverage.served.containers) {
    // A few kernels for one architecture only are common. Next to nothing for this one is not.
    bool is_bulk = coverage.served.bytes * 10 < coverage.all.bytes;
    if (!is_bulk && object.component) return std::nullopt;
    diagnosis.severity = is_bulk ? std::min(worst, Severity::kWarning) : Severity::kNote;
    diagnosis.message += fmt::format(" in {} of its {}", coverage.all.containers - coverage.served.containers,
                                     counted(coverage.all.containers, "container"));
  }
  diagnosis.subjects = {{Subject::kTopic, gpu}};
  diagnosis.causes = {{Cause::kNoDeviceCode, gpu, object.package ? object.package->name : object.realpath}};
  diagnosis.add_fact("", fmt::format("{}: {}", object.path, some_of(coverage.lines, 4)));
  std::string number = gpu.substr(3);
  diagnosis.advise(
      fmt::format("install a build of {} for {}, or compile it with `-gencode arch=compute_{},code={}` "
                  "(for a torch extension, TORCH_CUDA_ARCH_LIST={}.{})",
                  object.package ? object.package->name : "it", gpu, number, gpu,
                  number.substr(0, number.size() - 1), number.back()));
  return diagnosis;
}

}  // namespace

void judge_device_code(Evidence& evidence, const Policy& policy) {
  const Report& report = evidence.report;
  if (report.was_saved) return;
  Strings gpus = policy.gpus, unknown_models;
  if (gpus.empty() && report.driver) {
    for (const GpuReport& gpu : report.driver->gpus) {
      if (gpu.target.empty()) add_unique(unknown_models, gpu.model);
      if (!gpu.target.empty()) add_unique(gpus, gpu.target);
    }
  }
  std::set<std::string_view> seen;
  for (const ProcessReport& process : report.processes) {
    for (const ObjectReport& object : process.objects) {
      if (object.gpu_code.empty() || !seen.insert(object.realpath).second) continue;
      // With unlike GPUs in one machine, the job may be meant for the other one.
      auto is_served = [&](const std::string& gpu) { return Coverage(object, gpu).served.containers > 0; };
      bool has_alternative = gpus.size() + unknown_models.size() > 1 &&
                             (!unknown_models.empty() || std::ranges::any_of(gpus, is_served));
      Severity worst = has_alternative ? Severity::kNote : severity_of_gpu_fault(report);
      if (!policy.gpus.empty()) worst = Severity::kError;
      for (const std::string& gpu : gpus)
        if (auto diagnosis = judge_object(object, gpu, worst))
          evidence.diagnoses.push_back(std::move(*diagnosis));
    }
  }
  if (unknown_models.empty() || seen.empty()) return;
  evidence.diagnoses.push_back(
      {.severity = Severity::kNote,
       .message = fmt::format("device code was not checked against {}, whose architecture is not known",
                              some_of(unknown_models)),
       .subjects = {{Subject::kTopic, "device code"}},
       .remedies = {advice("name the architecture, as in --gpu sm_90")}});
}

}  // namespace ldproof
