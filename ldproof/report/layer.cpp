#include "report/layer.h"

namespace ldproof {
namespace {

struct LayerSpelling {
  Layer layer;
  const char* label;
  const char* kind;
};

constexpr LayerSpelling kLayerSpellings[] = {
    {Layer::kKernelDriver, "kernel driver", "loaded"},
    {Layer::kHighestCuda, "highest CUDA supported", "declared"},
    {Layer::kUserModeDriver, "user-mode driver", "loaded"},
    {Layer::kToolkit, "toolkit (nvcc)", "compile-time"},
    {Layer::kHeader, "header", "compile-time"},
    {Layer::kCompiledAgainst, "compiled against", "compile-time"},
    {Layer::kCompiledAgainstAtLeast, "compiled against, at least", "compile-time"},
    {Layer::kNeeded, "DT_NEEDED", "declared"},
    {Layer::kLibrary, "library", "loaded"},
    {Layer::kPredictedLibrary, "library (predicted)", "loaded"},
    {Layer::kRolledBackLibrary, "library (load failed)", "loaded"},
    {Layer::kProbe, "probe", "loaded"},
    {Layer::kPackage, "package", "declared"},
    {Layer::kLinkedStatically, "linked statically", "loaded"},
    {Layer::kLogLine, "log line", "loaded"},
    {Layer::kHighestCudaInLog, "log line: highest CUDA", "loaded"},
    {Layer::kRequired, "required", "declared"},
    {Layer::kOtherCopy, "other copy", "on-disk"},
    {Layer::kOtherPackage, "other package", "declared"},
};

}  // namespace

LayerReport layer_row(std::string component, Layer layer, std::string version, std::string source) {
  LayerReport row{.component = std::move(component),
                  .layer = layer,
                  .version = std::move(version),
                  .source = std::move(source)};
  for (const LayerSpelling& spelling : kLayerSpellings) {
    if (spelling.layer != layer) continue;
    row.label = spelling.label;
    row.kind = spelling.kind;
  }
  return row;
}

Layer layer_labelled(std::string_view label) {
  for (const LayerSpelling& spelling : kLayerSpellings)
    if (spelling.label == label) return spelling.layer;
  return Layer::kOther;
}

}  // namespace ldproof
