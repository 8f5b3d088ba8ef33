// A process's place in a parallel job, from the variables that its launcher sets.
#pragma once

#include "system/environment.h"

namespace ldproof {

// From the innermost to the outermost, as they usually nest. kPlain is whatever sets RANK.
enum class Launcher : uint8_t { kTorchrun, kHorovod, kPlain, kOpenMpi, kPals, kPmi, kSlurm, kKubernetes };
constexpr std::string_view kLauncherNames[] = {"torchrun", "horovod", "plain", "openmpi",
                                               "pals",     "pmi",     "slurm", "kubernetes"};

struct Job {
  std::optional<Launcher> launcher;
  std::string id;                           // the same on every rank and in every attempt; empty if unknown
  int64_t attempt = 0;                      // grows with each restart
  std::optional<int64_t> size, local_size;  // its ranks, and those on this host
  int64_t started = 0, ended = 0;           // of a report, in milliseconds since 1970
};

struct Rank {
  int64_t number = 0;
  Job job;

  bool is_same_as(const Rank& other) const;
};

// The one that the innermost launcher gave.
std::optional<Rank> rank_in(const Environment& environment);

// Those of a process that has since set `later` for itself. Libraries patch what torchrun gave them.
Environment variables_for_rank(const Environment& at_start, Environment later);

struct LaunchedProcess {
  const Environment* environment = nullptr;
  std::optional<size_t> parent;  // its place in the same list
};
// The same for processes that may have started one another. An agent, such as torchrun under srun, is no
// rank.
std::vector<std::optional<Rank>> ranks_of(const std::vector<LaunchedProcess>& processes);

}  // namespace ldproof
