#include "system/ranks.h"

namespace ldproof {

Rank rank_in(const Environment& environment) {
  struct Launcher {
    std::string_view rank, size, only_with;
  };
  // Launchers nest, as torchrun does under srun, and the innermost one counts. A RANK that a batch script
  // exported reaches every task alike, so it leads only when torchrun has set it.
  constexpr Launcher kLaunchers[] = {
      {"RANK", "WORLD_SIZE", "TORCHELASTIC_RUN_ID"},
      {"RANK", "WORLD_SIZE", "LOCAL_RANK"},
      {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
      {"PMI_RANK", "PMI_SIZE"},
      {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
      {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_ID"},
      {"RANK", "WORLD_SIZE"},
      {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
      {"JOB_COMPLETION_INDEX", ""},
  };
  auto number = [&](std::string_view name) -> std::optional<int64_t> {
    std::optional<uint64_t> value = parse_number(variable(environment, name));
    if (!value || *value > INT32_MAX) return std::nullopt;
    return static_cast<int64_t>(*value);
  };
  for (const Launcher& launcher : kLaunchers)
    if (number(launcher.rank) && (launcher.only_with.empty() || environment.contains(launcher.only_with)))
      return {number(launcher.rank), number(launcher.size)};
  return {};
}

}  // namespace ldproof
