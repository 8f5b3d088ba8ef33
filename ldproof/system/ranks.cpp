// Launchers nest, and each leaves its variables to those inside it, so a process may have several ranks.
// Every name here must be in rank_variables.h, or `run` does not see it.
#include "system/ranks.h"

#include <set>

namespace ldproof {
namespace {

struct LauncherVariables {
  Launcher launcher;
  std::string_view rank, size, local_size, only_with;
};

constexpr LauncherVariables kLaunchers[] = {
    {Launcher::kTorchrun, "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "TORCHELASTIC_RUN_ID"},
    {Launcher::kHorovod, "HOROVOD_RANK", "HOROVOD_SIZE", "HOROVOD_LOCAL_SIZE"},
    {Launcher::kPlain, "RANK", "WORLD_SIZE", "LOCAL_SIZE", "CROSS_RANK"},  // DeepSpeed
    {Launcher::kOpenMpi, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {Launcher::kPals, "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_SIZE"},
    {Launcher::kPmi, "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    {Launcher::kPmi, "PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
    {Launcher::kSlurm, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {Launcher::kKubernetes, "JOB_COMPLETION_INDEX"},
};
constexpr LauncherVariables kPlainVariables = {Launcher::kPlain, "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"};

std::optional<int64_t> number_in(const Environment& environment, std::string_view name) {
  std::optional<uint64_t> value = parse_number(variable(environment, name));
  if (!value || *value > INT32_MAX) return std::nullopt;
  return static_cast<int64_t>(*value);
}

// Only what every rank of a job has alike: each node's torchrun may be a Slurm step of its own.
std::string job_id(const Environment& environment, Launcher launcher) {
  std::string_view run = variable(environment, "TORCHELASTIC_RUN_ID");
  if (launcher == Launcher::kTorchrun && !run.empty() && run != "none") return std::string(run);
  Strings parts;
  auto add = [&](std::string_view name) {
    if (!variable(environment, name).empty()) parts.emplace_back(variable(environment, name));
  };
  for (std::string_view name : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "RAY_JOB_ID"}) add(name);
  if (launcher == Launcher::kTorchrun || launcher == Launcher::kPlain) add("MASTER_PORT");
  if (launcher == Launcher::kOpenMpi) add("PMIX_NAMESPACE");
  if (launcher == Launcher::kPals) add("PALS_APID");
  if (launcher == Launcher::kSlurm || launcher == Launcher::kPmi) add("SLURM_STEP_ID");
  return join(parts, ".");
}

// After Slurm has requeued a job, torchrun counts from 0 again.
int64_t attempt_in(const Environment& environment) {
  int64_t requeues = number_in(environment, "SLURM_RESTART_COUNT").value_or(0);
  return requeues * (number_in(environment, "TORCHELASTIC_MAX_RESTARTS").value_or(0) + 1) +
         number_in(environment, "TORCHELASTIC_RESTART_COUNT").value_or(0);
}

std::optional<Rank> rank_from(const Environment& environment, const LauncherVariables& names) {
  std::optional<int64_t> number = number_in(environment, names.rank);
  if (!number || (!names.only_with.empty() && !environment.contains(names.only_with))) return std::nullopt;
  return Rank{*number,
              {names.launcher, job_id(environment, names.launcher), attempt_in(environment),
               number_in(environment, names.size), number_in(environment, names.local_size)}};
}

// A batch script or a container's hook exports RANK too, and then it reaches every inner task alike. A
// launcher inside another starts more ranks than the outer one.
bool is_inside(const Rank& plain, const Rank& other, const Environment& environment) {
  Launcher launcher = *other.job.launcher;
  if (launcher < Launcher::kPlain) return false;
  if (launcher == Launcher::kKubernetes) return true;
  if (launcher == Launcher::kSlurm && !environment.contains("SLURM_STEP_ID")) return true;
  if (!environment.contains("LOCAL_RANK")) return false;
  bool is_copied_from_slurm = plain.number == number_in(environment, "SLURM_PROCID") && plain.job.size &&
                              plain.job.size == number_in(environment, "SLURM_NTASKS");
  return !is_copied_from_slurm && (!other.job.size || plain.job.size > other.job.size);
}

// The innermost first.
std::vector<Rank> nested_ranks(const Environment& environment) {
  std::vector<Rank> ranks;
  for (const LauncherVariables& names : kLaunchers)
    if (std::optional<Rank> rank = rank_from(environment, names)) ranks.push_back(std::move(*rank));
  std::optional<Rank> plain = rank_from(environment, kPlainVariables);
  if (plain && (ranks.empty() || is_inside(*plain, ranks[0], environment)))
    ranks.insert(ranks.begin(), std::move(*plain));
  return ranks;
}

}  // namespace

bool Rank::is_same_as(const Rank& other) const {
  return number == other.number && job.launcher == other.job.launcher && job.size == other.job.size &&
         job.attempt == other.job.attempt;
}

std::optional<Rank> rank_in(const Environment& environment) {
  std::vector<Rank> ranks = nested_ranks(environment);
  if (ranks.empty()) return std::nullopt;
  return std::move(ranks[0]);
}

Environment variables_for_rank(const Environment& at_start, Environment later) {
  if (rank_from(at_start, kLaunchers[0])) return at_start;
  later.insert(at_start.begin(), at_start.end());
  return later;
}

std::vector<std::optional<Rank>> ranks_of(const std::vector<LaunchedProcess>& processes) {
  std::vector<std::optional<Rank>> ranks(processes.size());
  std::set<std::pair<Launcher, std::string>> outer_jobs;
  for (size_t i = 0; i < processes.size(); ++i) {
    std::vector<Rank> nested = nested_ranks(*processes[i].environment);
    if (nested.empty()) continue;
    ranks[i] = nested[0];
    for (const Rank& outer : nested)
      if (outer.job.launcher != nested[0].job.launcher) outer_jobs.emplace(*outer.job.launcher, outer.job.id);
  }
  for (std::optional<Rank>& rank : ranks)
    if (rank && outer_jobs.contains({*rank->job.launcher, rank->job.id})) rank.reset();
  std::set<size_t> agents;
  for (size_t i = 0; i < processes.size(); ++i) {
    std::optional<size_t> parent = processes[i].parent;
    if (!ranks[i] || !parent || !ranks[*parent]) continue;
    const Rank& above = *ranks[*parent];
    // A rank's helper may get only some of its variables, and an inner launcher overwrites the outer one's.
    if (above.number == ranks[i]->number && above.job.size == ranks[i]->job.size &&
        above.job.launcher <= ranks[i]->job.launcher) {
      ranks[i] = above;
    } else {
      while (parent && agents.insert(*parent).second) parent = processes[*parent].parent;
    }
  }
  for (size_t agent : agents) ranks[agent].reset();
  return ranks;
}

}  // namespace ldproof
