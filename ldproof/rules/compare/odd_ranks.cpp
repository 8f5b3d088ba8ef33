// Each library is put to a vote by itself. A vote on whole stacks would have no majority as soon as ranks
// differ in harmless ways, as rank 0 does when it loads a logger.
#include <fmt/core.h>

#include <set>

#include "components/catalogue.h"
#include "rules/compare/drift.h"

namespace ldproof {
namespace {

// Counts the votes for each value of each name, and gives the value that most members have.
template <class Value>
std::map<std::string, Value> majority_of(const std::vector<Cohort>& cohorts,
                                         std::map<std::string, Value> Stack::*table, auto&& spell) {
  struct Tally {
    size_t votes = 0, first = 0;
    const Value* value = nullptr;
  };
  std::map<std::string, std::map<std::string, Tally>> ballots;
  size_t total = 0;
  for (size_t i = 0; i < cohorts.size(); ++i) {
    total += cohorts[i].members.size();
    for (const auto& [name, value] : cohorts[i].stack.*table)
      ballots[name].try_emplace(spell(value), Tally{0, i, &value}).first->second.votes +=
          cohorts[i].members.size();
  }
  std::map<std::string, Value> winners;
  for (const auto& [name, tallies] : ballots) {
    const Tally* best = &tallies.begin()->second;
    size_t present = 0;
    for (const auto& [spelling, tally] : tallies) {
      present += tally.votes;
      if (tally.votes > best->votes || (tally.votes == best->votes && tally.first < best->first))
        best = &tally;
    }
    // A library that only some ranks load must still be the same among those.
    if (2 * present > total || (std::is_same_v<Value, Libraries> && tallies.size() > 1))
      winners[name] = *best->value;
  }
  return winners;
}

bool is_part_of_the_job(const Library& library) {
  return library.found_by == "preload" || any_glob_matches("libnccl* librccl*", library.key) ||
         component_has_trait(library.component, kCarriesJob);
}

// Ranks do different work, so a library that is merely present or absent counts only if it carries the job.
bool breaks_ranks(const LibraryChange& change, const std::set<std::string>& common) {
  if (change.expected && change.found) return change.is_certain;
  const Library& library = change.subject();
  if (change.found)
    return library.found_by == "preload" || (change.is_second_copy && is_part_of_the_job(library));
  return is_part_of_the_job(library) && common.contains(library.key);
}

std::string name_members(const std::vector<MemberReport>& members) {
  Strings names;
  for (const MemberReport& member : members) {
    if (member.rank) {
      names.push_back(
          fmt::format("rank {}{}{}", *member.rank, member.host.empty() ? "" : " on ", member.host));
    } else {
      names.push_back(member.file.empty() ? member.host : member.host + " (" + member.file + ")");
    }
  }
  return some_of(names, 3);
}

std::string title_of(const Library& library) {
  return library.component == "nccl" ? std::string(trim("NCCL " + library.version)) : library.title();
}

std::string oddity_of(const LibraryChange& change) {
  if (!change.found) return "no " + change.expected->key;
  if (!change.expected) return "also " + title_of(*change.found) + changed_rule(change);
  return (title_of(*change.found) == title_of(*change.expected) ? "another build of " : "") +
         title_of(*change.found) + changed_rule(change);
}

void sort_members(std::vector<MemberReport>& members) {
  std::sort(members.begin(), members.end(), [](const MemberReport& a, const MemberReport& b) {
    return std::tie(a.rank, a.host, a.file) < std::tie(b.rank, b.host, b.file);
  });
}

class RankJudge {
 public:
  explicit RankJudge(const std::vector<Cohort>& cohorts) {
    usual_.libraries = majority_of(cohorts, &Stack::libraries, [](const Libraries& copies) {
      std::string text;
      for (const SharedLibrary& library : copies) text += library->identity();
      return text;
    });
    usual_.settings = majority_of(cohorts, &Stack::settings, [](const std::string& value) { return value; });
    std::map<std::string, size_t> holders;
    for (const Cohort& cohort : cohorts) {
      total_ += cohort.members.size();
      for (const auto& [key, copies] : cohort.stack.libraries) holders[key] += cohort.members.size();
    }
    for (const auto& [key, count] : holders)
      if (2 * count > total_) common_.insert(key);
    noun_ = cohorts[0].members[0].rank ? "rank" : "report";
    for (const Cohort& cohort : cohorts) add(cohort);
  }

  void write(Evidence& evidence) {
    Report& report = evidence.report;
    size_t odd = 0;
    for (GroupReport& group : groups_) {
      sort_members(group.members);
      odd += group.is_odd ? group.members.size() : 0;
      group.label =
          (group.members.size() > 3 || group.differences.empty() ? counted(group.members.size(), noun_)
                                                                 : name_members(group.members)) +
          ": " + group.label;
    }
    std::stable_sort(groups_.begin(), groups_.end(), [](const GroupReport& a, const GroupReport& b) {
      if (a.is_odd != b.is_odd) return a.is_odd;
      return a.is_odd ? a.members.size() < b.members.size() : a.members.size() > b.members.size();
    });
    for (Oddity& oddity : oddities_) {
      sort_members(oddity.members);
      oddity.diagnosis.code = Code::kRankMismatch;
      oddity.diagnosis.message =
          fmt::format("{}: {}; {}: {}", counted(total_ - odd_by_key_[oddity.lead.subject().key], noun_),
                      oddity.lead.expected ? title_of(*oddity.lead.expected) : "no such copy",
                      name_members(oddity.members),
                      oddity.variants.size() > 1 ? counted(oddity.variants.size(), "other build")
                                                 : oddity_of(oddity.lead));
      evidence.diagnoses.push_back(std::move(oddity.diagnosis));
    }
    if (!doubtful_.empty())
      evidence.diagnoses.push_back(
          note_uncompared(counted(doubtful_.size(), "library", "libraries") +
                              " could not be compared, for want of a build ID or a hash",
                          {doubtful_.begin(), doubtful_.end()}, "save the reports with --hash"));
    report.summary =
        odd ? fmt::format("{} of {} {}", odd, counted(total_, noun_), odd == 1 ? "differs" : "differ")
            : counted(total_, noun_) + " compared";
    report.groups = std::move(groups_);
  }

 private:
  struct Oddity {
    LibraryChange lead;
    Diagnosis diagnosis;
    std::vector<MemberReport> members;
    std::set<std::string> variants;
  };

  std::string usual_label() const {
    for (std::string_view name : {"nccl", "rccl", "torch"})
      for (const auto& [key, copies] : usual_.libraries)
        if (copies[0]->component == name && !copies[0]->version.empty()) return title_of(*copies[0]);
    return "the same libraries";
  }

  void add(const Cohort& cohort) {
    GroupReport group;
    std::vector<LibraryChange> faults;
    for (const LibraryChange& change : compare_stacks(usual_, cohort.stack)) {
      if (!change.is_certain) doubtful_.insert(change.found->key);
      if (!change.is_certain || (!change.found && !common_.contains(change.expected->key))) continue;
      if (breaks_ranks(change, common_)) faults.push_back(change);
      group.differences.push_back(describe_change(change, breaks_ranks(change, common_)));
    }
    for (DifferenceReport& setting : compare_settings(usual_, cohort.stack))
      group.differences.push_back(std::move(setting));
    group.is_odd = !faults.empty();
    group.label = group.is_odd
                      ? oddity_of(faults[0])
                      : usual_label() + (group.differences.empty() ? "" : ", with lesser differences");
    std::string signature = group.label;
    for (const DifferenceReport& difference : group.differences)
      signature += "\n" + difference.subject + "\n" + difference.found;
    auto [place, is_new] = group_places_.emplace(signature, groups_.size());
    if (is_new) groups_.push_back(std::move(group));
    auto& members = groups_[place->second].members;
    members.insert(members.end(), cohort.members.begin(), cohort.members.end());
    std::set<std::string> keys;
    for (const LibraryChange& fault : faults)
      if (keys.insert(fault.subject().key).second) odd_by_key_[fault.subject().key] += cohort.members.size();
    for (const auto& cause : split_by_cause(faults)) add_oddity(cause, cohort);
  }

  // Each odd build is a finding, up to a few; a library that each rank compiles for itself gives one more.
  void add_oddity(const std::vector<LibraryChange>& cause, const Cohort& cohort) {
    constexpr size_t kMostVariants = 4;
    std::string variant = cause[0].found ? cause[0].found->identity() : "";
    std::vector<size_t>& places = oddity_places_[cause[0].subject().key];
    auto same =
        std::ranges::find_if(places, [&](size_t i) { return oddities_[i].variants.contains(variant); });
    if (same == places.end() && places.size() < kMostVariants) {
      places.push_back(oddities_.size());
      oddities_.push_back(
          {cause[0], diagnose_changes(cause, usual_, cohort.stack, fmt::format("the other {}s", noun_))});
      same = places.end();
    }
    Oddity& oddity = oddities_[same == places.end() ? places.back() : *same];
    oddity.variants.insert(variant);
    oddity.members.insert(oddity.members.end(), cohort.members.begin(), cohort.members.end());
  }

  Stack usual_;
  size_t total_ = 0;
  std::string_view noun_;
  std::set<std::string> common_, doubtful_;
  std::vector<GroupReport> groups_;
  std::vector<Oddity> oddities_;
  std::map<std::string, size_t> group_places_, odd_by_key_;
  std::map<std::string, std::vector<size_t>> oddity_places_;
};

}  // namespace

void judge_ranks(Evidence& evidence, const Policy&) {
  if (!evidence.ranks.empty()) RankJudge(evidence.ranks).write(evidence);
}

}  // namespace ldproof
