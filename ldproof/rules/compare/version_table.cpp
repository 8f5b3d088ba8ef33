#include "rules/compare/version_table.h"

#include <fmt/core.h>

#include <set>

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

bool is_tabled(const ObjectReport& object) {
  const ComponentRule* rule = rule_for_name(object.soname);
  return object.component && (!rule || (rule->traits & kHeadline));
}

// "38 containers: sm_80 sm_90 in 38; compute_120 in 3". A plain union would promise too much.
std::string gpu_targets_text(const ObjectReport& object) {
  uint64_t total = 0;
  Strings targets, parts;
  std::map<std::string, uint64_t> counts;
  for (const GpuCodeReport& code : object.gpu_code) {
    total += code.containers;
    for (const std::string& target : code.targets)
      counts[target] += code.containers, add_unique(targets, target);
  }
  std::sort(targets.begin(), targets.end(),
            [](const auto& a, const auto& b) { return compare_versions(a, b) < 0; });
  std::map<uint64_t, Strings, std::greater<>> by_count;
  for (const std::string& target : targets) by_count[counts[target]].push_back(target);
  for (const auto& [count, names] : by_count)
    parts.push_back(fmt::format("{} in {}", join(names, " "), count));
  return counted(total, "container") + ": " + join(parts, "; ");
}

void add_object_layers(const ProcessReport& process, const ObjectReport& object,
                       std::vector<LayerReport>& rows) {
  std::string file = base_name(object.path);
  for (const ComponentReport& built : object.compiled_against)
    rows.push_back({built.name, built.is_lower_bound ? "compiled against, at least" : "compiled against",
                    "compile-time", built.version, file + ": " + built.evidence});
  for (const ComponentReport& part : object.embedded)
    rows.push_back({part.name, "linked statically", "loaded", part.version, object.path});
  for (const NeedReport& need : object.needs) {
    const ComponentRule* rule = rule_for_name(need.name);
    if (rule && any_glob_matches("nccl rccl cudart cudnn cuda-driver", rule->name) &&
        !(object.component && object.component->name == rule->name))
      rows.push_back({std::string(rule->name), "DT_NEEDED", "declared", need.name, file});
  }
  if (!object.gpu_code.empty())
    rows.push_back({"device code", file, "compile-time", "", gpu_targets_text(object)});
  if (!is_tabled(object)) return;
  const ComponentReport& component = *object.component;
  std::string layer = component.name == "cuda-driver" ? "user-mode driver"
                      : process.observed              ? "library"
                                                      : "library (predicted)";
  rows.push_back({component.name, layer, "loaded", component.version,
                  fmt::format("{} ({})", object.path, component.evidence)});
  if (object.probe && !object.probe->version.empty() && component.name != "cuda-driver")
    rows.push_back({component.name, "probe", "loaded", object.probe->version,
                    object.probe->function + " in " + object.probe->answered_by});
  const ComponentRule* rule = rule_for_name(object.soname);
  if (object.package && !(rule && (rule->traits & kCompilerRuntime)))
    rows.push_back({component.name, "package", "declared", object.package->version,
                    fmt::format("{} ({})", object.package->name, object.package->manager)});
  for (const std::string& other : object.shadows)
    if (any_glob_matches("nccl rccl cudart cudnn cuda-driver", component.name))
      rows.push_back({component.name, "other copy", "on-disk", "", other});
}

using Ruling = std::pair<const char*, std::string>;

Ruling weigh_build(const LayerReport& built, const std::string& loaded) {
  if (!any_glob_matches("nccl cudart cudnn nvjitlink", built.component))
    return {"unknown", "no rule is known for this library"};
  if (version_prefix(built.version, 1) != version_prefix(loaded, 1))
    return {"harmful", "another major release is loaded"};
  if (compare_versions(loaded, built.version) > 0)
    return {"harmless", built.component == "nccl"
                            ? "a newer NCCL of one major release keeps the host API"
                            : "a newer release of one major version serves older programs"};
  if (built.component == "cudnn" && version_prefix(built.version, 2) == version_prefix(loaded, 2))
    return {"harmless", "only the patch level differs"};
  return {"harmful", "the loaded release is older, and may lack what the code was compiled to use"};
}

Ruling weigh_against_loaded(const LayerReport& row, const std::string& loaded) {
  if (row.layer.starts_with("compiled against")) return weigh_build(row, loaded);
  if (row.layer == "header" || row.layer == "toolkit (nvcc)")
    return {"harmless", "it matters only to code that is compiled from now on"};
  if (row.layer == "other copy") return {"harmless", "it is not loaded"};
  if (row.layer == "log line")
    return {"harmful", "the job that wrote the log had another release; all ranks need the same"};
  if (row.layer == "probe") return {"unknown", "the call is passed on to another file"};
  if (row.layer != "package") return {"", ""};
  const auto& rules = catalogue();
  bool is_own_package = std::any_of(rules.begin(), rules.end(), [&](const ComponentRule& rule) {
    return rule.name == row.component &&
           any_glob_matches(rule.packages, row.source.substr(0, row.source.find(' ')));
  });
  if (!is_own_package) return {"harmless", "that package only bundles the library"};
  return any_glob_matches("nccl cudnn torch", row.component)
             ? Ruling{"harmful", "the file is not the release that its package names"}
             : Ruling{"unknown", "the package may be numbered in another way"};
}

Ruling weigh_against_driver(const LayerReport& row, const std::string& driver) {
  std::string oldest = oldest_driver_for(row.version);
  CudaSupport support = cuda_supported_by(driver);
  if (oldest.empty() || support.newest.empty() || versions_agree(row.version, support.newest))
    return {"", ""};
  if (compare_versions(driver, oldest) < 0)
    return {"harmful", fmt::format("it needs driver {} or later", oldest)};
  if (support.may_be_higher || compare_versions(row.version, support.newest) < 0)
    return {"harmless", "a newer driver runs older runtimes"};
  return {"harmless", "a newer minor release runs on this driver, except for its PTX and its new calls"};
}

}  // namespace

std::vector<LayerReport> layers_of(const Report& report) {
  std::vector<LayerReport> rows;
  if (report.driver) {
    rows.push_back(
        {"cuda-driver", "kernel driver", "loaded", report.driver->version, report.driver->evidence});
    CudaSupport support = cuda_supported_by(report.driver->version);
    rows.push_back({"cuda-driver", "highest CUDA supported", "declared", support.newest,
                    "the kernel driver's release", "",
                    support.may_be_higher ? "or later: this driver is newer than ldproof" : ""});
  }
  for (const ProcessReport& process : report.processes)
    for (const ObjectReport& object : process.objects) add_object_layers(process, object, rows);
  return rows;
}

void judge_layers(std::vector<LayerReport>& layers) {
  // Many files ask for one name, and many processes have one file.
  std::set<std::tuple<std::string, std::string, std::string>> seen;
  std::erase_if(layers, [&](const LayerReport& row) {
    return !seen.emplace(row.component, row.layer, row.version + (row.layer == "DT_NEEDED" ? "" : row.source))
                .second;
  });
  std::map<std::string, Strings> loaded;
  std::string kernel, driver;
  for (const LayerReport& row : layers) {
    if (row.layer.starts_with("library") && !row.version.empty())
      loaded[row.component].push_back(row.version);
    if (row.layer == "kernel driver") kernel = row.version;
    if (row.layer.ends_with("driver") && row.kind == "loaded" && compare_versions(row.version, driver) > 0)
      driver = row.version;
  }
  for (LayerReport& row : layers) {
    const Strings& versions = loaded[row.component];
    std::string version =
        row.layer == "package" ? row.version.substr(row.version.find(':') + 1) : row.version;
    Ruling ruling = {"", ""};
    if (version.empty() || !is_digit(version[0])) continue;
    if (row.layer == "user-mode driver" && !kernel.empty() && version != kernel) {
      bool is_newer_branch = compare_versions(version_prefix(version, 1), version_prefix(kernel, 1)) > 0;
      ruling = is_newer_branch
                   ? Ruling{"unknown", "a newer libcuda works only from the forward-compatibility package"}
                   : Ruling{"harmful", "the library and the kernel module must be of one release"};
    } else if (row.component == "cudart" && row.kind == "loaded") {
      ruling = weigh_against_driver(row, driver);
      if (!*ruling.first && row.layer == "linked statically")
        ruling = {"harmless", "a private copy; several in one process are normal"};
    } else if (row.layer == "linked statically") {
      ruling = {"unknown", "no search path or package upgrade replaces this copy"};
    } else if (!versions.empty() && std::none_of(versions.begin(), versions.end(),
                                                 [&](const auto& v) { return versions_agree(v, version); })) {
      ruling = weigh_against_loaded(row, versions[0]);
    }
    if (*ruling.first) row.verdict = ruling.first, row.remark = ruling.second;
  }
  const Strings leading = {"cuda-driver", "cudart", "nccl", "rccl", "cudnn", "torch"},
                order = {"kernel",    "highest", "user-mode", "toolkit", "header", "compiled",
                         "DT_NEEDED", "library", "probe",     "package", "linked", "log"};
  auto place = [&](const LayerReport& row) {
    return std::tuple(
        row.component == "device code",
        std::find(leading.begin(), leading.end(), row.component) - leading.begin(), row.component,
        std::find(order.begin(), order.end(), row.layer.substr(0, row.layer.find(' '))) - order.begin());
  };
  std::stable_sort(layers.begin(), layers.end(),
                   [&](const auto& a, const auto& b) { return place(a) < place(b); });
}

}  // namespace ldproof
