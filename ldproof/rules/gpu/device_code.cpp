// A library has no device code that the GPU can run.
#include <fmt/core.h>

#include <set>

#include "base/path.h"
#include "components/catalogue.h"
#include "components/gpu_code.h"
#include "rules/gpu/driver.h"
#include "system/gpu_driver.h"

namespace ldproof {
namespace {

struct Coverage {
  ContainerCount served, all;
  Strings lines;

  Coverage(const ObjectReport& object, const std::string& gpu, const std::string& cuda) {
    for (const GpuCodeReport& code : object.gpu_code) {
      all.containers += code.containers;
      all.bytes += code.bytes;
      if (serves_gpu(code.targets, gpu, cuda)) {
        served.containers += code.containers;
        served.bytes += code.bytes;
      } else {
        lines.push_back(
            fmt::format("{} with {}", counted(code.containers, "container"), join(code.targets, " ")));
      }
    }
  }
};

std::optional<Diagnosis> judge_object(const ObjectReport& object, const std::string& gpu,
                                      const std::string& cuda, Severity worst) {
  Coverage coverage(object, gpu, cuda);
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

// Why the driver cannot take a container that fits the GPU; empty if it can.
std::string obstacle_in_driver(const GpuCodeReport& code, const std::string& gpu, const std::string& driver) {
  if (code.has_zstd && compare_versions(driver, "550") < 0)
    return "is compressed with zstd, which needs driver 550 or later";
  Strings machine_code = code.targets;
  std::erase_if(machine_code, [](const std::string& target) { return !target.starts_with("sm_"); });
  CudaSupport support = cuda_supported_by(driver);
  std::string needed = cuda_for_ptx(code.ptx);
  if (code.ptx.empty() || serves_gpu(machine_code, gpu) || support.may_be_higher ||
      compare_versions(needed, support.newest) <= 0)
    return "";
  return fmt::format("is only PTX {}, which needs a driver for CUDA {} (error 222)", code.ptx, needed);
}

std::optional<Diagnosis> judge_against_driver(const ObjectReport& object, const std::string& gpu,
                                              const std::string& driver, Severity worst) {
  uint64_t usable = 0, unusable = 0;
  std::string obstacle;
  for (const GpuCodeReport& code : object.gpu_code) {
    if (!serves_gpu(code.targets, gpu)) continue;
    std::string own = obstacle_in_driver(code, gpu, driver);
    (own.empty() ? usable : unusable) += code.bytes;
    if (!own.empty()) obstacle = own;
  }
  // NVIDIA's libraries are made for every driver of their major, and bring along what they need for that.
  if (unusable <= usable || (object.component && component_has_trait(object.component->name, kCudaToolkit)))
    return std::nullopt;
  Diagnosis diagnosis{Code::kDriverMismatch, worst,
                      fmt::format("the device code of `{}` for {} {}, and the driver is {}",
                                  base_name(object.path), gpu, obstacle, driver),
                      object.path};
  diagnosis.causes = {{Cause::kOldDriver, driver}};
  diagnosis.advise(
      fmt::format("upgrade the driver, or use a build with machine code for {} from CUDA {} or earlier", gpu,
                  cuda_supported_by(driver).newest));
  return diagnosis;
}

// CUDA numbers unlike GPUs by their speed, which is not known here, unless CUDA_DEVICE_ORDER says otherwise.
std::vector<GpuReport> visible_gpus(const std::vector<GpuReport>& all, const Variables& environment) {
  auto setting = environment.find("CUDA_VISIBLE_DEVICES"), order = environment.find("CUDA_DEVICE_ORDER");
  if (setting == environment.end()) return all;
  std::vector<GpuReport> visible;
  for (std::string_view entry : words(setting->second, ", ")) {
    std::optional<uint64_t> index = parse_number(entry);
    if (entry.starts_with("MIG-") || (index && (order == environment.end() || order->second != "PCI_BUS_ID")))
      return all;
    auto named = std::ranges::find_if(
        all, [&](const GpuReport& gpu) { return entry.starts_with("GPU-") && gpu.uuid.starts_with(entry); });
    if (index && *index < all.size()) named = all.begin() + static_cast<ptrdiff_t>(*index);
    if (named == all.end()) break;  // CUDA drops all that follows an invalid entry
    visible.push_back(*named);
  }
  return visible;
}

std::string toolkit_of(const ProcessReport& process, const ObjectReport& object) {
  for (const ComponentReport& part : object.embedded)
    if (part.name == "cudart") return part.version;
  for (const ObjectReport& other : process.objects)
    if (other.component && other.component->name == "cudart") return other.component->version;
  return "";
}

}  // namespace

void judge_device_code(Evidence& evidence, const Policy& policy) {
  const Report& report = evidence.report;
  if (report.was_saved) return;
  Strings unknown_models;
  std::set<std::pair<std::string_view, Strings>> seen;
  for (const ProcessReport& process : report.processes) {
    Strings gpus = policy.gpus, unknown;
    if (gpus.empty() && report.driver)
      for (const GpuReport& gpu : visible_gpus(report.driver->gpus, process.environment))
        add_unique(gpu.target.empty() ? unknown : gpus, gpu.target.empty() ? gpu.model : gpu.target);
    for (const ObjectReport& object : process.objects) {
      if (object.gpu_code.empty() || !seen.emplace(object.realpath, gpus).second) continue;
      for (const std::string& model : unknown) add_unique(unknown_models, model);
      // With unlike GPUs in one machine, the job may be meant for the other one.
      std::string cuda = toolkit_of(process, object);
      auto is_served = [&](const std::string& gpu) {
        return Coverage(object, gpu, cuda).served.containers > 0;
      };
      Severity worst = severity_of_gpu_fault(report);
      if (!unknown.empty()) worst = Severity::kWarning;
      if (gpus.size() > 1 && std::ranges::any_of(gpus, is_served)) worst = Severity::kNote;
      if (!policy.gpus.empty()) worst = Severity::kError;
      for (const std::string& gpu : gpus) {
        std::optional<Diagnosis> diagnosis = judge_object(object, gpu, cuda, worst);
        if (!diagnosis && report.driver)
          diagnosis = judge_against_driver(object, gpu, effective_driver(*report.driver, process), worst);
        if (diagnosis) evidence.diagnoses.push_back(std::move(*diagnosis));
      }
    }
  }
  if (unknown_models.empty()) return;
  evidence.diagnoses.push_back(
      {.severity = Severity::kNote,
       .message = fmt::format("device code was not checked against {}, whose architecture is not known",
                              some_of(unknown_models)),
       .subjects = {{Subject::kTopic, "device code"}},
       .remedies = {advice("name the architecture, as in --gpu sm_90")}});
}

}  // namespace ldproof
