// The version table: every layer at which a component has a version, and which differences matter.

#include <fmt/core.h>

#include <set>

#include "base/path.h"
#include "components/catalogue.h"
#include "findings/evidence.h"
#include "rules/compare/harmful_layers.h"
#include "system/gpu_driver.h"

namespace ldproof {
namespace {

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
    for (const std::string& target : code.targets) {
      counts[target] += code.containers;
      add_unique(targets, target);
    }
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
  auto add = [&](std::string_view component, Layer layer, const std::string& version, std::string source) {
    rows.push_back(layer_row(std::string(component), layer, version, std::move(source)));
    rows.back().file = object.realpath;
  };
  std::string file = base_name(object.path);
  for (const ComponentReport& built : object.compiled_against)
    add(built.name, built.is_lower_bound ? Layer::kCompiledAgainstAtLeast : Layer::kCompiledAgainst,
        built.version, file + ": " + built.evidence);
  for (const ComponentReport& part : object.embedded)
    add(part.name, Layer::kLinkedStatically, part.version, object.path);
  for (const NeedReport& need : object.needs) {
    const ComponentRule* rule = rule_for_name(need.name);
    if (rule && (rule->traits & kGpuStack) && !(object.component && object.component->name == rule->name))
      add(rule->name, Layer::kNeeded, need.name, file);
  }
  if (!object.gpu_code.empty())
    rows.push_back({"device code", Layer::kOther, file, "compile-time", "", gpu_targets_text(object)});
  if (!is_tabled(object)) return;
  const ComponentReport& component = *object.component;
  bool is_driver = component.name == "cuda-driver";
  Layer layer = process.observed ? Layer::kLibrary : Layer::kPredictedLibrary;
  add(component.name, is_driver ? Layer::kUserModeDriver : layer, component.version,
      fmt::format("{} ({})", object.path, component.evidence));
  if (object.probe && !object.probe->version.empty() && !is_driver)
    add(component.name, Layer::kProbe, object.probe->version,
        object.probe->function + " in " + object.probe->answered_by);
  if (object.package && !component_has_trait(component.name, kCompilerRuntime)) {
    add(component.name, Layer::kPackage, object.package->version,
        fmt::format("{} ({})", object.package->name, object.package->manager));
    rows.back().package = object.package->name;
  }
}

std::vector<LayerReport> layers_of(const Report& report, bool with_shadowed_copies) {
  std::vector<LayerReport> rows;
  if (report.driver) {
    rows.push_back(
        layer_row("cuda-driver", Layer::kKernelDriver, report.driver->version, report.driver->evidence));
    CudaSupport support = cuda_supported_by(report.driver->version);
    rows.push_back(
        layer_row("cuda-driver", Layer::kHighestCuda, support.newest, "the kernel driver's release"));
    if (support.may_be_higher) rows.back().remark = "or later: this driver is newer than ldproof";
  }
  for (const ProcessReport& process : report.processes) {
    for (const ObjectReport& object : process.objects) {
      add_object_layers(process, object, rows);
      if (!with_shadowed_copies || !is_tabled(object) ||
          !component_has_trait(object.component->name, kGpuStack))
        continue;
      for (const std::string& other : object.shadows)
        rows.push_back(layer_row(object.component->name, Layer::kOtherCopy, "", other));
    }
  }
  return rows;
}

// Many files ask for one name, and many processes have one file.
void drop_repeated_rows(std::vector<LayerReport>& rows) {
  std::set<std::tuple<std::string, std::string, std::string, std::string>> seen;
  std::erase_if(rows, [&](const LayerReport& row) {
    return !seen.emplace(row.component, row.label, row.version, row.layer == Layer::kNeeded ? "" : row.source)
                .second;
  });
}

void sort_rows(std::vector<LayerReport>& rows) {
  const Strings leading = {"cuda-driver", "cudart", "nccl", "rccl", "cudnn", "torch"};
  std::ranges::stable_sort(rows, {}, [&](const LayerReport& row) {
    return std::tuple(row.layer == Layer::kOther, std::ranges::find(leading, row.component) - leading.begin(),
                      std::string_view(row.component), row.layer);
  });
}

}  // namespace

void make_version_table(Evidence& evidence, const Policy& policy) {
  Report& report = evidence.report;
  if (!policy.wants_versions && !(policy.wants_overview && report.versions.empty())) return;
  std::vector<LayerReport>& rows = policy.wants_versions ? report.versions : report.overview;
  // Under `versions`, a search of this machine brings the other copies with their versions.
  size_t first_new = rows.size();
  if (rows.empty()) rows = layers_of(report, !policy.wants_versions || report.was_saved);
  rows.insert(rows.end(), evidence.added_layers.begin(), evidence.added_layers.end());
  weigh_layers(rows, first_new);
  drop_repeated_rows(rows);
  sort_rows(rows);
  if (policy.wants_versions) diagnose_harmful_layers(evidence);
}

}  // namespace ldproof
