#include "rules/compare/harmful_layers.h"

#include <fmt/core.h>

#include "base/path.h"
#include "components/catalogue.h"
#include "system/gpu_driver.h"

namespace ldproof {
namespace {

// As far as both are stated: 13.0 agrees with 13.0.96, and 2.28.9 with 2.28.9.1.
bool versions_agree(const std::string& a, const std::string& b) {
  size_t count = std::min(split(version_prefix(a, 3), ".").size(), split(version_prefix(b, 3), ".").size());
  return compare_versions(version_prefix(a, count), version_prefix(b, count)) == 0;
}

using Ruling = std::optional<std::pair<LayerVerdict, std::string>>;
Ruling harmless(std::string remark) { return std::pair(LayerVerdict::kHarmless, std::move(remark)); }
Ruling harmful(std::string remark) { return std::pair(LayerVerdict::kHarmful, std::move(remark)); }
Ruling uncertain(std::string remark) { return std::pair(LayerVerdict::kUnknown, std::move(remark)); }

bool is_loaded_library(const LayerReport& row) {
  return (row.layer == Layer::kLibrary || row.layer == Layer::kPredictedLibrary) && !row.version.empty();
}

Ruling weigh_build(const LayerReport& built, const std::string& loaded) {
  if (!component_has_trait(built.component, kServesOlderBuilds))
    return uncertain("no rule is known for this library");
  if (version_prefix(built.version, 1) != version_prefix(loaded, 1))
    return harmful("another major release is loaded");
  if (compare_versions(loaded, built.version) > 0) {
    if (built.component == "nccl") return harmless("a newer NCCL of one major release keeps the host API");
    return harmless("a newer release of one major version serves older programs");
  }
  if (built.component == "cudnn" && version_prefix(built.version, 2) == version_prefix(loaded, 2))
    return harmless("only the patch level differs");
  return harmful("the loaded release is older, and may lack what the code was compiled to use");
}

Ruling weigh_package(const LayerReport& row) {
  auto is_its_own = [&](const ComponentRule& rule) {
    return rule.name == row.component && any_glob_matches(rule.packages, row.package);
  };
  if (std::ranges::none_of(catalogue(), is_its_own)) return harmless("that package only bundles the library");
  if (!component_has_trait(row.component, kNumberedAsPackage))
    return uncertain("the package may be numbered in another way");
  return harmful("the file is not the release that its package names");
}

Ruling weigh_against_loaded(const LayerReport& row, const std::string& loaded) {
  switch (row.layer) {
    case Layer::kCompiledAgainst:
    case Layer::kCompiledAgainstAtLeast: return weigh_build(row, loaded);
    case Layer::kHeader:
    case Layer::kToolkit: return harmless("it matters only to code that is compiled from now on");
    case Layer::kOtherPackage:
    case Layer::kOtherCopy: return harmless("it is not loaded");
    case Layer::kLogLine:
      return harmful("the job that wrote the log had another release; all ranks need the same");
    case Layer::kProbe: return uncertain("the call is passed on to another file");
    case Layer::kPackage: return weigh_package(row);
    default: return std::nullopt;
  }
}

Ruling weigh_against_driver(const LayerReport& row, const std::string& driver) {
  std::string oldest = oldest_driver_for(row.version);
  CudaSupport support = cuda_supported_by(driver);
  if (oldest.empty() || support.newest.empty() || versions_agree(row.version, support.newest))
    return std::nullopt;
  if (compare_versions(driver, oldest) < 0)
    return harmful(fmt::format("it needs driver {} or later", oldest));
  if (support.may_be_higher || compare_versions(row.version, support.newest) < 0)
    return harmless("a newer driver runs older runtimes");
  return harmless("a newer minor release runs on this driver, except for its PTX and its new calls");
}

class LayerScale {
 public:
  explicit LayerScale(const std::vector<LayerReport>& rows) {
    for (const LayerReport& row : rows) {
      if (is_loaded_library(row)) loaded_[row.component].push_back(row.version);
      if (row.layer == Layer::kLogLine && !row.version.empty())
        add_unique(logged_[row.component], row.version);
      if (row.layer == Layer::kKernelDriver) kernel_ = row.version;
      bool is_driver =
          row.layer == Layer::kKernelDriver || (row.layer == Layer::kUserModeDriver && row.kind == "loaded");
      if (is_driver && compare_versions(row.version, driver_) > 0) driver_ = row.version;
    }
  }

  Ruling weigh(const LayerReport& row) {
    std::string version = row.version;
    if (row.layer == Layer::kPackage) version.erase(0, version.find(':') + 1);
    if (version.empty() || !is_digit(version[0])) return std::nullopt;
    if (row.layer == Layer::kUserModeDriver && !kernel_.empty() && version != kernel_)
      return weigh_driver_library(row);
    if (row.component == "cudart" && row.kind == "loaded") {
      Ruling ruling = weigh_against_driver(row, driver_);
      if (!ruling && row.layer == Layer::kLinkedStatically)
        return harmless("a private copy; several in one process are normal");
      return ruling;
    }
    if (row.layer == Layer::kLinkedStatically)
      return uncertain("no search path or package upgrade replaces this copy");
    const Strings& loaded = loaded_[row.component];
    if (!loaded.empty() &&
        std::ranges::none_of(loaded, [&](const std::string& one) { return versions_agree(one, version); }))
      return weigh_against_loaded(row, loaded[0]);
    if (row.layer == Layer::kLogLine && logged_[row.component].size() > 1)
      return harmful("the log shows several releases, and all ranks of a job need the same");
    return std::nullopt;
  }

 private:
  Ruling weigh_driver_library(const LayerReport& row) const {
    if (compare_versions(row.version, kernel_) > 0)
      return uncertain("a newer libcuda works only through forward compatibility");
    if (row.kind != "loaded")
      return uncertain("it would not work with this kernel module, and is not seen to be loaded");
    return harmful("the library and the kernel module must be of one release");
  }

  std::map<std::string, Strings> loaded_, logged_;
  std::string kernel_, driver_;
};

// The causes are those that the other rules give, so that one fault stays one finding.
Diagnosis diagnose_layer(const LayerReport& row, const Report& report) {
  Diagnosis diagnosis{Code::kVersionSkew, Severity::kWarning,
                      fmt::format("{} {} ({}): {}", row.component, row.version, row.label, row.remark),
                      row.file};
  diagnosis.subjects = {{Subject::kVersion, row.version, row.component}};
  diagnosis.add_fact("source", row.source);
  if (row.layer == Layer::kLogLine) {
    diagnosis.code = Code::kRankMismatch;
    diagnosis.causes = {{Cause::kSkew, row.component}};
    diagnosis.advise(
        "give every rank the same release; `ldproof run` on each and `ldproof diff` show which differ");
    return diagnosis;
  }
  if (row.layer == Layer::kUserModeDriver || row.kind == "loaded") {
    diagnosis.code = Code::kDriverMismatch;
    diagnosis.causes = {{Cause::kDriverLibrary, row.version}};
    if (row.layer != Layer::kUserModeDriver && report.driver)
      diagnosis.causes = {{Cause::kOldDriver, report.driver->version}};
    diagnosis.advise("use the installed driver's own libraries, and a CUDA release that it supports");
    return diagnosis;
  }
  for (const LayerReport& loaded : report.versions) {
    if (!is_loaded_library(loaded) || loaded.component != row.component) continue;
    diagnosis.culprit = loaded.file;
    diagnosis.add_fact("loaded", loaded.version + ", " + loaded.source);
    diagnosis.causes = {{Cause::kSkew, row.component, dir_name(loaded.file)}};
    diagnosis.symptom_of = {{Cause::kWrongProvider, loaded.file}};
    break;
  }
  diagnosis.advise(fmt::format("use {} {}", row.component, row.version));
  return diagnosis;
}

}  // namespace

void weigh_layers(std::vector<LayerReport>& rows, size_t first) {
  LayerScale scale(rows);
  for (size_t i = first; i < rows.size(); ++i)
    if (Ruling ruling = scale.weigh(rows[i])) std::tie(rows[i].verdict, rows[i].remark) = *ruling;
}

void diagnose_harmful_layers(Evidence& evidence) {
  const Report& report = evidence.report;
  for (const LayerReport& row : report.versions) {
    if (row.verdict != LayerVerdict::kHarmful) continue;
    Diagnosis diagnosis = diagnose_layer(row, report);
    auto says_it_already = [&](const Finding& saved) {
      return saved.severity != Severity::kNote && code_named(saved.code) == diagnosis.code;
    };
    if (std::ranges::none_of(report.findings, says_it_already))
      evidence.diagnoses.push_back(std::move(diagnosis));
  }
}

}  // namespace ldproof
