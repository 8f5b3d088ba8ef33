#include "rules/gpu/device_code.h"

#include <fmt/core.h>

#include <set>

#include "base/path.h"
#include "components/gpu_code.h"
#include "system/gpu_driver.h"

namespace ldproof {
namespace {

// A job that is seen to get by, perhaps on the CPU alone, has not been stopped.
Severity severity_of_gpu_fault(const Report& report) {
  bool observed = false, failed = false;
  for (const ProcessReport& process : report.processes) {
    observed |= process.observed;
    failed |= process.status.value_or(0) != 0;
  }
  return observed && !failed ? Severity::kWarning : Severity::kError;
}

struct Coverage {
  ContainerCount served, all;
  Strings lines;

  Coverage(const ObjectReport& object, const std::string& gpu) {
    for (const GpuCodeReport& code : object.gpu_code) {
      all.containers += code.containers, all.bytes += code.bytes;
      if (serves_gpu(code.targets, gpu)) {
        served.containers += code.containers, served.bytes += code.bytes;
      } else {
        lines.push_back(
            fmt::format("{} with {}", counted(code.containers, "container"), join(code.targets, " ")));
      }
    }
  }
};

std::optional<Finding> judge_object(const ObjectReport& object, const std::string& gpu, Severity worst) {
  Coverage coverage(object, gpu);
  if (coverage.served.containers == coverage.all.containers) return std::nullopt;
  // NVIDIA's math libraries keep each architecture in containers of its own and choose among them. Those
  // of the second list also compile kernels at run time, or serve a feature that few programs call.
  std::string name = object.component ? object.component->name : "";
  bool is_optional =
      any_glob_matches("cudnn cufft cusparselt cufile cupti nvshmem nvrtc nvjitlink cuda-driver", name);
  bool chooses = is_optional || any_glob_matches("cublas cublaslt cusolver cusparse curand", name);
  if (chooses && coverage.served.containers) return std::nullopt;
  Finding finding{
      .code = "gpu-arch-missing", .severity = is_optional ? Severity::kNote : worst, .culprit = object.path};
  finding.message = fmt::format("`{}` has no device code for {}", base_name(object.path), gpu);
  if (coverage.served.containers) {
    // A few kernels for one architecture only are common. Next to nothing for this one is not.
    bool is_bulk = coverage.served.bytes * 10 < coverage.all.bytes;
    if (!is_bulk && object.component) return std::nullopt;
    finding.severity = is_bulk ? std::min(worst, Severity::kWarning) : Severity::kNote;
    finding.message += fmt::format(" in {} of its {}", coverage.all.containers - coverage.served.containers,
                                   counted(coverage.all.containers, "container"));
  }
  finding.evidence = {fmt::format("{}: {}", object.path, some_of(coverage.lines, 4))};
  std::string number = gpu.substr(3);
  finding.fixes.push_back(
      {fmt::format("install a build of {} for {}, or compile it with `-gencode arch=compute_{},code={}` "
                   "(for a torch extension, TORCH_CUDA_ARCH_LIST={}.{})",
                   object.package ? object.package->name : "it", gpu, number, gpu,
                   number.substr(0, number.size() - 1), number.back())});
  return finding;
}

// The driver's libraries and its kernel module must be of one release, except for a newer libcuda from the
// forward-compatibility package.
std::optional<Finding> judge_driver_library(const DriverLibraryReport& library, bool is_libcuda,
                                            const DriverReport& kernel, Severity worst) {
  if (library.version.empty() || compare_versions(library.version, kernel.version) == 0) return std::nullopt;
  Finding finding{.code = "driver-mismatch", .severity = worst, .culprit = library.path};
  finding.message = fmt::format("`{}` is from driver {}, and the kernel module is {}",
                                base_name(library.path), library.version, kernel.version);
  finding.evidence = {fmt::format("library        {}  ({})", library.path, library.found_by),
                      fmt::format("kernel module  {}  ({})", kernel.version, kernel.evidence)};
  bool is_system_copy = library.found_by == "cache" || library.found_by == "default";
  if (is_libcuda &&
      compare_versions(version_prefix(library.version, 1), version_prefix(kernel.version, 1)) > 0 &&
      (contains(library.path, "compat") || !is_system_copy)) {
    finding.severity = Severity::kNote;
    finding.message += ": that is forward compatibility, which works on data-centre GPUs";
  }
  finding.fixes.push_back(
      {is_system_copy && !contains(library.path, "compat")
           ? "if the driver was upgraded, reboot or reload the nvidia module; in a container, "
             "remove the image's own copy so that the host's is mounted"
           : fmt::format("take `{}` off the search path, so that the installed driver's copy is loaded",
                         dir_name(library.path))});
  return finding;
}

// One finding for all the runtimes that need a newer driver: a shared cudart first, then static ones.
std::optional<Finding> judge_runtimes(const ProcessReport& process, const std::string& driver,
                                      Severity worst) {
  std::optional<Finding> finding;
  auto judge = [&](const ObjectReport& object, const ComponentReport& runtime, bool is_static) {
    std::string oldest = runtime.name == "cudart" ? oldest_driver_for(runtime.version) : "";
    if (oldest.empty() || compare_versions(driver, oldest) >= 0) return;
    if (!finding) {
      std::string supported = cuda_supported_by(driver).newest;
      finding = {"driver-mismatch", worst,
                 fmt::format("`{}` {} CUDA {}, which needs driver {} or later, and the driver is {}",
                             base_name(object.path), is_static ? "holds the runtime of" : "is the runtime of",
                             runtime.version, oldest, driver),
                 object.path};
      if (!supported.empty())
        finding->evidence.push_back(fmt::format("driver {} supports up to CUDA {}", driver, supported));
      finding->fixes = {
          {fmt::format(
              "upgrade the driver to {} or later{}", oldest,
              supported.empty() ? "" : ", or install a build for CUDA " + version_prefix(supported, 1))},
          {"on a data-centre GPU, install NVIDIA's cuda-compat package for this toolkit and put its "
           "folder on LD_LIBRARY_PATH"}};
    }
    finding->evidence.push_back(
        fmt::format("CUDA {}  {}{}", runtime.version, object.path, is_static ? " (linked statically)" : ""));
  };
  for (const ObjectReport& object : process.objects)
    if (object.component) judge(object, *object.component, false);
  for (const ObjectReport& object : process.objects)
    for (const ComponentReport& runtime : object.embedded) judge(object, runtime, true);
  return finding;
}

// Findings with one key are one cause. The gravest of them leads, and the others become its evidence.
class Causes {
 public:
  void add(const std::string& key, std::optional<Finding> finding) {
    if (!finding) return;
    auto [place, is_new] = places_.emplace(key, findings.size());
    if (is_new) return findings.push_back(std::move(*finding));
    Finding& lead = findings[place->second];
    if (finding->severity > lead.severity) std::swap(lead, *finding);
    for (std::string& line : finding->evidence) add_unique(lead.evidence, std::move(line));
  }

  std::vector<Finding> findings;

 private:
  std::map<std::string, size_t> places_;
};

}  // namespace

std::vector<Finding> judge_gpu_code(const Report& report, const Strings& named_gpus) {
  Strings gpus = named_gpus, unknown_models;
  if (gpus.empty() && report.driver)
    for (const GpuReport& gpu : report.driver->gpus)
      gpu.target.empty() ? add_unique(unknown_models, gpu.model) : add_unique(gpus, gpu.target);
  Causes causes;
  std::set<std::string_view> seen;
  for (const ProcessReport& process : report.processes) {
    for (const ObjectReport& object : process.objects) {
      if (object.gpu_code.empty() || !seen.insert(object.realpath).second) continue;
      // With unlike GPUs in one machine, the job may be meant for the other one.
      bool has_alternative =
          !unknown_models.empty() || std::any_of(gpus.begin(), gpus.end(), [&](const auto& gpu) {
            return Coverage(object, gpu).served.containers > 0;
          });
      Severity worst = !named_gpus.empty() ? Severity::kError
                       : has_alternative && gpus.size() + unknown_models.size() > 1
                           ? Severity::kNote
                           : severity_of_gpu_fault(report);
      for (const std::string& gpu : gpus)
        causes.add(gpu + " " + (object.package ? object.package->name : object.realpath),
                   judge_object(object, gpu, worst));
    }
  }
  if (!unknown_models.empty() && !seen.empty())
    causes.findings.push_back(
        {.code = "not-checked",
         .severity = Severity::kNote,
         .message = fmt::format("device code was not checked against {}, whose architecture is not known",
                                some_of(unknown_models)),
         .fixes = {{"name the architecture, as in --gpu sm_90"}}});
  return std::move(causes.findings);
}

std::vector<Finding> judge_driver(const Report& report) {
  if (!report.driver) return {};
  const DriverReport& kernel = *report.driver;
  Severity worst = severity_of_gpu_fault(report);
  Causes causes;
  for (const ProcessReport& process : report.processes) {
    std::string effective = kernel.version;
    bool uses_cuda = false;
    for (const ObjectReport& object : process.objects) {
      std::string name = object.component ? object.component->name : "";
      uses_cuda |= name == "cudart" || name == "cuda-driver" || !object.embedded.empty();
      if (name == "nvml")
        causes.add(object.component->version,
                   judge_driver_library({object.path, object.component->version, object.found_by}, false,
                                        kernel, worst));
    }
    if (!uses_cuda) continue;
    if (const auto& library = process.driver_library) {
      causes.add(library->version, judge_driver_library(*library, true, kernel, worst));
      if (compare_versions(library->version, effective) > 0) effective = library->version;
    }
    causes.add("runtime " + effective, judge_runtimes(process, effective, worst));
  }
  return std::move(causes.findings);
}

}  // namespace ldproof
