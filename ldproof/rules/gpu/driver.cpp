// Whether a stack fits the installed driver. This reads only the report, and does no GPU work.
#include <fmt/core.h>

#include "base/path.h"
#include "rules/gpu/severity.h"
#include "system/gpu_driver.h"

namespace ldproof {
namespace {

// The driver's libraries and its kernel module must be of one release, except for a newer libcuda from the
// forward-compatibility package.
std::optional<Diagnosis> judge_driver_library(const DriverLibraryReport& library, bool is_libcuda,
                                              const DriverReport& kernel, Severity worst) {
  if (library.version.empty() || compare_versions(library.version, kernel.version) == 0) return std::nullopt;
  Diagnosis diagnosis{.code = Code::kDriverMismatch, .severity = worst, .culprit = library.path};
  diagnosis.message = fmt::format("`{}` is from driver {}, and the kernel module is {}",
                                  base_name(library.path), library.version, kernel.version);
  diagnosis.causes = {{Cause::kDriverLibrary, library.version}};
  diagnosis.add_fact("library", fmt::format("{}  ({})", library.path, library.found_by));
  diagnosis.add_fact("kernel", fmt::format("{}  ({})", kernel.version, kernel.evidence));
  bool is_system_copy = library.found_by == "cache" || library.found_by == "default";
  if (is_libcuda &&
      compare_versions(version_prefix(library.version, 1), version_prefix(kernel.version, 1)) > 0 &&
      (contains(library.path, "compat") || !is_system_copy)) {
    diagnosis.severity = Severity::kNote;
    diagnosis.message += ": that is forward compatibility, which works on data-centre GPUs";
  }
  diagnosis.advise(
      is_system_copy && !contains(library.path, "compat")
          ? "if the driver was upgraded, reboot or reload the nvidia module; in a container, "
            "remove the image's own copy so that the host's is mounted"
          : fmt::format("take `{}` off the search path, so that the installed driver's copy is loaded",
                        dir_name(library.path)));
  return diagnosis;
}

// One finding for all the runtimes that need a newer driver: a shared cudart first, then static ones.
std::optional<Diagnosis> judge_runtimes(const ProcessReport& process, const std::string& driver,
                                        Severity worst) {
  std::optional<Diagnosis> diagnosis;
  auto judge = [&](const ObjectReport& object, const ComponentReport& runtime, bool is_static) {
    std::string oldest = runtime.name == "cudart" ? oldest_driver_for(runtime.version) : "";
    if (oldest.empty() || compare_versions(driver, oldest) >= 0) return;
    if (!diagnosis) {
      std::string supported = cuda_supported_by(driver).newest;
      diagnosis = {
          Code::kDriverMismatch, worst,
          fmt::format("`{}` {} CUDA {}, which needs driver {} or later, and the driver is {}",
                      base_name(object.path), is_static ? "holds the runtime of" : "is the runtime of",
                      runtime.version, oldest, driver),
          object.path};
      if (!supported.empty())
        diagnosis->add_line(fmt::format("driver {} supports up to CUDA {}", driver, supported));
      diagnosis->causes = {{Cause::kOldDriver, driver}};
      diagnosis->advise(fmt::format(
          "upgrade the driver to {} or later{}", oldest,
          supported.empty() ? "" : ", or install a build for CUDA " + version_prefix(supported, 1)));
      diagnosis->advise(
          "on a data-centre GPU, install NVIDIA's cuda-compat package for this toolkit and put its folder on "
          "LD_LIBRARY_PATH");
    }
    diagnosis->add_lasting_fact("", fmt::format("CUDA {}  {}{}", runtime.version, object.path,
                                                is_static ? " (linked statically)" : ""));
  };
  for (const ObjectReport& object : process.objects)
    if (object.component) judge(object, *object.component, false);
  for (const ObjectReport& object : process.objects)
    for (const ComponentReport& runtime : object.embedded) judge(object, runtime, true);
  return diagnosis;
}

}  // namespace

void judge_driver(Evidence& evidence, const Policy&) {
  const Report& report = evidence.report;
  if (!report.driver || report.was_saved) return;
  const DriverReport& kernel = *report.driver;
  Severity worst = severity_of_gpu_fault(report);
  auto add = [&](std::optional<Diagnosis> diagnosis) {
    if (diagnosis) evidence.diagnoses.push_back(std::move(*diagnosis));
  };
  for (const ProcessReport& process : report.processes) {
    std::string effective = kernel.version;
    bool uses_cuda = false;
    for (const ObjectReport& object : process.objects) {
      std::string name = object.component ? object.component->name : "";
      uses_cuda |= name == "cudart" || name == "cuda-driver" || !object.embedded.empty();
      if (name == "nvml")
        add(judge_driver_library({object.path, object.component->version, object.found_by}, false, kernel,
                                 worst));
    }
    if (!uses_cuda) continue;
    if (const auto& library = process.driver_library) {
      add(judge_driver_library(*library, true, kernel, worst));
      if (compare_versions(library->version, effective) > 0) effective = library->version;
    }
    add(judge_runtimes(process, effective, worst));
  }
}

}  // namespace ldproof
