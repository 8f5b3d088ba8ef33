// The version lines that NCCL and RCCL print into a job's log.
#include <fmt/core.h>

#include "components/catalogue.h"
#include "rules/compare/version_table.h"

namespace ldproof {

std::vector<LayerReport> layers_in_log(std::string_view text, const std::string& name) {
  std::vector<LayerReport> rows;
  size_t number = 0;
  auto add = [&](const char* component, const char* layer, const std::string& version) {
    if (!version.empty() && std::none_of(rows.begin(), rows.end(), [&](const auto& r) {
          return r.component == component && r.version == version;
        }))
      rows.push_back({component, layer, "loaded", version, fmt::format("{}, line {}", name, number)});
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
      add("nccl", "log line", version);
    for (const char* marker : {"RCCL version ", "RCCL version : "}) add("rccl", "log line", after(marker));
    add("cuda-driver", "log line: highest CUDA",
        decode_cuda_version(parse_number(after("cudaDriverVersion ")).value_or(0)));
    for (size_t at = line.find("Mismatched NCCL version"); at != line.npos;
         at = line.find(" version ", at + 1))
      add("nccl", "log line", decode_nccl_version(parse_number(after(" version ", at)).value_or(0)));
  }
  if (std::count_if(rows.begin(), rows.end(),
                    [](const LayerReport& row) { return row.component == "nccl"; }) > 1)
    for (LayerReport& row : rows)
      if (row.component == "nccl")
        row.verdict = "harmful",
        row.remark = "the log shows several releases, and all ranks of a job need the same";
  if (rows.empty())
    rows.push_back({"nccl", "log line", "loaded", "", name, "unknown",
                    "NCCL prints its version under NCCL_DEBUG=VERSION"});
  return rows;
}

}  // namespace ldproof
