// One row of the version table: a place at which a component has a version.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ldproof {

// In the order of the table.
enum class Layer {
  kKernelDriver,
  kHighestCuda,
  kUserModeDriver,
  kToolkit,
  kHeader,
  kCompiledAgainst,
  kCompiledAgainstAtLeast,
  kNeeded,
  kLibrary,
  kPredictedLibrary,
  kRolledBackLibrary,
  kProbe,
  kPackage,
  kLinkedStatically,
  kLogLine,
  kHighestCudaInLog,
  kRequired,
  kOtherCopy,
  kOtherPackage,
  kOther,  // device code, whose label is its file's name, and what later releases add
};

enum class LayerVerdict { kHarmless, kHarmful, kUnknown };
constexpr std::string_view kLayerVerdictNames[] = {"harmless", "harmful", "unknown"};

struct LayerReport {
  std::string component;
  Layer layer = Layer::kOther;
  std::string label;  // the layer, as the JSON and the table spell it
  std::string kind;   // "compile-time", "declared", "loaded" or "on-disk"
  std::string version, source;
  std::optional<LayerVerdict> verdict;  // none where nothing differs
  std::string remark;
  std::string loaded_by;      // for a library: what brought it in
  bool is_in_effect = false;  // it is the copy that serves the calls
  // Not in the JSON:
  std::string file;     // that has this version
  std::string package;  // for kPackage
};

LayerReport layer_row(std::string component, Layer layer, std::string version, std::string source);
// For a saved row.
Layer layer_labelled(std::string_view label);

}  // namespace ldproof
