// Each library is put to a vote by itself. A vote on whole stacks would have no majority as soon as ranks
// differ in harmless ways, as rank 0 does when it loads a logger.
#include "rules/compare/rank_vote.h"

#include "components/catalogue.h"

namespace ldproof {
namespace {

// The ranks that have one stack.
struct Turnout {
  size_t all = 0, voters = 0;
  size_t whole_voters = 0;  // that got to load everything

  void add(const Turnout& other) {
    all += other.all;
    voters += other.voters;
    whole_voters += other.whole_voters;
  }
};

template <class Value>
class Ballot {
 public:
  void cast(std::string spelling, const Value& value, const Turnout& turnout) {
    auto [entry, is_new] = options_.try_emplace(std::move(spelling));
    if (is_new) entry->second = {value, options_.size()};
    entry->second.turnout.add(turnout);
    total.add(turnout);
  }
  bool is_contested() const { return options_.size() > 1; }
  const Value& winner() const {
    auto standing = [](const auto& entry) {
      const Option& option = entry.second;
      return std::tuple(option.turnout.voters, option.turnout.all, SIZE_MAX - option.order);
    };
    return std::ranges::max_element(options_, {}, standing)->second.value;
  }

  Turnout total;

 private:
  struct Option {
    Value value;
    size_t order = 0;
    Turnout turnout;
  };
  std::map<std::string, Option> options_;
};

// A rank that failed for a reason unknown may be the victim of an odd one, so it loses its vote only to a
// rank that worked.
std::vector<Turnout> count_turnouts(const JobEvidence& job, const std::vector<RankState>& states,
                                    const Members& present, RankStandard& standard) {
  auto is_sound = [&](size_t i) { return !states[i].has_error; };
  bool has_worker = std::ranges::any_of(
      present, [&](size_t i) { return is_sound(i) && states[i].ending == Ending::kWorked; });
  standard.is_of_broken_ranks =
      std::ranges::all_of(present, [&](size_t i) { return states[i].ending == Ending::kBroken; });
  bool has_sound_rank = std::ranges::any_of(present, is_sound);
  std::vector<Turnout> turnouts(job.stacks.size());
  for (size_t i : present) {
    bool votes = !has_sound_rank || (is_sound(i) && !(has_worker && states[i].has_failed()));
    standard.has_left_out_failures |= !votes && states[i].has_failed();
    turnouts[job.members[i].stack].add({1, votes, votes && !states[i].is_partial});
  }
  return turnouts;
}

// A baseline may be of a whole launcher or a whole folder, so of what only it has, little is asked of a rank.
void defer_to_baseline(const Report& saved, const Stack& seen, RankStandard& standard) {
  Stack baseline = stack_to_compare(saved, seen);
  for (const auto& [key, copies] : baseline.libraries) {
    bool is_expected = baseline.observed && seen.observed && is_part_of_the_job(*copies[0]);
    if (!is_expected && !seen.libraries.contains(key)) continue;
    standard.stack.libraries[key] = copies;
    standard.from_baseline.insert(key);
    if (is_expected) standard.common.insert(key);
  }
  for (const auto& [key, copies] : seen.libraries) {
    if (copies[0]->found_by != "preload" || baseline.libraries.contains(key)) continue;
    standard.stack.libraries.erase(key);
    standard.from_baseline.insert(key);
  }
  standard.stack.settings = baseline.settings;
}

}  // namespace

bool is_part_of_the_job(const Library& library) {
  return library.found_by == "preload" || any_glob_matches("libnccl* librccl*", library.key) ||
         component_has_trait(library.component, kCarriesJob);
}

RankStandard elect_standard(const JobEvidence& job, const std::vector<RankState>& states,
                            const Members& present, const std::optional<Report>& baseline) {
  RankStandard standard;
  std::vector<Turnout> turnouts = count_turnouts(job, states, present, standard);
  std::map<std::string, Ballot<Libraries>> libraries;
  std::map<std::string, Ballot<std::string>> settings;
  Turnout total;
  Stack seen;
  for (size_t place = 0; place < turnouts.size(); ++place) {
    if (!turnouts[place].all) continue;
    total.add(turnouts[place]);
    Stack stack = job.stacks[place];
    seen.observed |= stack.observed;
    for (const auto& [key, copies] : stack.libraries) {
      std::string spelling;
      for (const SharedLibrary& library : copies) spelling += library->identity();
      libraries[key].cast(std::move(spelling), copies, turnouts[place]);
    }
    for (const auto& [name, value] : stack.settings) settings[name].cast(value, value, turnouts[place]);
  }
  for (const auto& [key, ballot] : libraries) {
    seen.libraries[key] = ballot.winner();
    standard.holders[key] = ballot.total.all;
    if (2 * ballot.total.whole_voters > total.whole_voters) standard.common.insert(key);
    // A library that only some ranks load must still be the same among those.
    if (2 * ballot.total.voters > total.voters || standard.common.contains(key) || ballot.is_contested())
      standard.stack.libraries[key] = ballot.winner();
  }
  for (const auto& [name, ballot] : settings)
    if (2 * ballot.total.voters > total.voters) standard.stack.settings[name] = ballot.winner();
  if (baseline) defer_to_baseline(*baseline, seen, standard);
  return standard;
}

}  // namespace ldproof
