// The version lines that NCCL and RCCL print into a job's log.
#include "inspect/versions_in_log.h"

#include <fmt/core.h>

#include "components/catalogue.h"

namespace ldproof {

std::vector<LayerReport> layers_in_log(std::string_view text, const std::string& name) {
  std::vector<LayerReport> rows;
  size_t number = 0;
  auto add = [&](const char* component, Layer layer, const std::string& version) {
    if (!version.empty() && std::ranges::none_of(rows, [&](const auto& r) {
          return r.component == component && r.version == version;
        }))
      rows.push_back(layer_row(component, layer, version, fmt::format("{}, line {}", name, number)));
  };
  for (std::string_view line : split(text, "\n")) {
    ++number;
    auto after = [&](std::string_view marker, size_t from = 0) {
      size_t at = line.find(marker, from);
      std::string_view rest = at == line.npos ? "" : line.substr(at + marker.size());
      return std::string(rest.substr(0, rest.find_first_not_of("0123456789.")));
    };
    // torch's errors quote the version that it was compiled with, in the same words but without the toolkit.
    if (std::string version = after("NCCL version ");
        contains(line, version + "+cuda") || contains(line, version + " compiled with CUDA"))
      add("nccl", Layer::kLogLine, version);
    for (const char* marker : {"RCCL version ", "RCCL version : "})
      add("rccl", Layer::kLogLine, after(marker));
    add("cuda-driver", Layer::kHighestCudaInLog,
        decode_cuda_version(parse_number(after("cudaDriverVersion ")).value_or(0)));
    for (size_t at = line.find("Mismatched NCCL version"); at != line.npos;
         at = line.find(" version ", at + 1))
      add("nccl", Layer::kLogLine, decode_nccl_version(parse_number(after(" version ", at)).value_or(0)));
  }
  if (!rows.empty()) return rows;
  LayerReport none = layer_row("nccl", Layer::kLogLine, "", name);
  none.verdict = LayerVerdict::kUnknown;
  none.remark = "NCCL prints its version under NCCL_DEBUG=VERSION";
  return {none};
}

}  // namespace ldproof
