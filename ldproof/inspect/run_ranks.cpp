#include "inspect/run_ranks.h"

#include "inspect/run_groups.h"

namespace ldproof {
namespace {

std::optional<int> status_of(const Image& image, const Observation& observation) {
  if (image.pid == observation.outcome.pid && observation.has_ended) return observation.outcome.status;
  if (image.reaped_status) return image.reaped_status;
  if (image.crash) return 128 + image.crash->signal;
  return image.exit_status;
}

// For each image, the last one that its process ran.
std::vector<size_t> find_last_images(const std::vector<Image>& images) {
  std::vector<size_t> last(images.size());
  std::unordered_map<int, size_t> next;
  for (size_t i = images.size(); i--;) {
    auto later = next.find(images[i].pid);
    // A new process has taken the number once the old one was reaped.
    last[i] = later == next.end() || images[i].reaped_status ? i : last[later->second];
    next[images[i].pid] = i;
  }
  return last;
}

}  // namespace

ObservedRanks find_ranks(const Observation& observation) {
  const std::vector<Image>& images = observation.log.images;
  const std::vector<ExecCall>& execs = observation.log.execs;
  std::vector<std::optional<size_t>> parents = find_parents(images);
  std::deque<Environment> changed;
  std::vector<LaunchedProcess> processes;
  std::unordered_map<int, size_t> by_pid;
  for (size_t i = 0; i < images.size(); ++i) {
    processes.push_back({&images[i].environment, parents[i]});
    by_pid[images[i].pid] = i;
    if (images[i].later_variables.empty()) continue;
    changed.push_back(variables_for_rank(images[i].environment, images[i].later_variables));
    processes.back().environment = &changed.back();
  }
  for (const ExecCall& call : execs) {
    processes.push_back({&call.environment});
    if (auto parent = by_pid.find(call.parent_pid); parent != by_pid.end())
      processes.back().parent = parent->second;
  }
  std::vector<std::optional<Rank>> ranks = ranks_of(processes);

  // What only inherited ldproof's own rank is no member of an inner job, unless that job is like it.
  std::optional<Rank> own = rank_in(own_environment());
  auto is_inner = [&](const std::optional<Rank>& rank) { return rank && !(own && rank->is_same_as(*own)); };
  bool is_own_a_member = std::ranges::any_of(ranks, [&](const std::optional<Rank>& rank) {
    return own && is_inner(rank) && rank->job.launcher == own->job.launcher &&
           rank->job.size == own->job.size;
  });
  for (std::optional<Rank>& rank : ranks)
    if (!is_own_a_member && !is_inner(rank)) rank.reset();

  std::vector<size_t> last = find_last_images(images);
  std::vector<std::optional<ObservedRank>> found(ranks.size());
  for (size_t i = 0; i < ranks.size(); ++i) {
    if (!ranks[i]) continue;
    std::optional<size_t> parent = processes[i].parent;
    if (parent && found[*parent]) {
      found[i] = {*ranks[i], false, found[*parent]->status};
    } else if (i < images.size()) {
      found[i] = {*ranks[i], last[i] == i, status_of(images[last[i]], observation)};
    } else {
      found[i] = {*ranks[i], true, execs[i - images.size()].reaped_status};
    }
  }
  auto first_exec = found.begin() + std::ssize(images);
  return {{found.begin(), first_exec}, {first_exec, found.end()}};
}

}  // namespace ldproof
