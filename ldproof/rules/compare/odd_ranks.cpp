#include "rules/compare/odd_ranks.h"

#include <fmt/core.h>

#include <deque>

#include "rules/compare/drift.h"

namespace ldproof {
namespace {

// Ranks do different work, so a library that is merely present or absent counts only if it carries the job.
bool breaks_ranks(const LibraryChange& change) {
  if (change.expected && change.found) return true;
  const Library& library = change.subject();
  if (change.found)
    return library.found_by == "preload" || (change.is_second_copy && is_part_of_the_job(library));
  return is_part_of_the_job(library);
}

// "another build of NCCL 2.28.9 from LD_LIBRARY_PATH".
std::string found_text(const LibraryChange& change) {
  std::string title = title_in(change, *change.found);
  if (change.expected && title == title_in(change, *change.expected)) title = "another build of " + title;
  return title + changed_origin(change);
}

std::string oddity_label(const LibraryChange& change) {
  if (!change.found) return "without " + change.expected->key;
  return (change.expected ? "" : "also ") + found_text(change);
}

class RankComparer {
 public:
  RankComparer(const JobEvidence& job, const std::vector<RankState>& states, const RankStandard& standard)
      : job_(job), states_(states), standard_(standard), noun_(member_noun(job)) {}

  RankComparison compare(const Members& present) {
    using Likeness = std::tuple<size_t, Ending, std::optional<int64_t>>;
    std::map<Likeness, Members> cohorts;
    for (size_t i : present)
      cohorts[{job_.members[i].stack, states_[i].ending, job_.members[i].report.status}].push_back(i);
    shows_endings_ =
        std::ranges::any_of(present, [&](size_t i) { return states_[i].ending > Ending::kWorked; });
    total_ = present.size();
    for (const auto& [likeness, members] : cohorts) add(job_.stacks[std::get<0>(likeness)], members);
    group_places_.clear();
    result_.groups.reserve(groups_.size());
    for (; !groups_.empty(); groups_.pop_front()) finish_group(groups_.front());
    std::ranges::stable_sort(result_.groups, {}, [](const GroupReport& group) {
      auto size = std::ssize(group.members);
      return group.is_odd ? std::pair(0, size) : std::pair(1, -size);
    });
    for (Oddity& oddity : oddities_) finish_oddity(oddity);
    result_.doubtful = {doubtful_.begin(), doubtful_.end()};
    return std::move(result_);
  }

 private:
  struct Group {
    GroupReport report;
    Members members;
  };
  struct Oddity {
    LibraryChange lead;
    OddRanks ranks;
    std::set<std::string> variants;
  };

  bool is_from_baseline(const LibraryChange& change) const {
    return standard_.from_baseline.contains(change.expected ? change.expected->key : change.found->key);
  }

  // A baseline's second copy may be its launcher's.
  bool may_be_absent(const LibraryChange& change, const RankState& state) const {
    if (!standard_.common.contains(change.expected->key)) return true;
    if (change.expected->found_by == "preload") return false;
    return state.is_partial || (change.is_second_copy && is_from_baseline(change));
  }

  std::string usual_label(const Stack& stack) const {
    for (std::string_view name : {"nccl", "rccl", "torch"})
      for (const auto& [key, copies] : stack.libraries)
        if (copies[0]->component == name && !copies[0]->version.empty()) return copies[0]->title();
    return "the usual libraries";
  }

  void add(const Stack& stack, const Members& members) {
    const RankState& state = states_[members[0]];
    GroupReport group;
    std::vector<LibraryChange> faults;
    for (const LibraryChange& change : compare_stacks(standard_.stack, stack)) {
      if (!change.is_certain) doubtful_.insert(change.found->key);
      if (!change.is_certain || (!change.found && may_be_absent(change, state))) continue;
      if (breaks_ranks(change)) faults.push_back(change);
      // What a failing process loads last is the machinery of its error message.
      if (breaks_ranks(change) || !state.is_partial)
        group.differences.push_back(describe_change(change, breaks_ranks(change)));
    }
    for (DifferenceReport& setting : compare_settings(standard_.stack, stack))
      group.differences.push_back(std::move(setting));
    group.is_odd = !faults.empty() || state.has_failed();
    if (!faults.empty()) {
      group.label = oddity_label(faults[0]);
      result_.odd_count += members.size();
    } else {
      group.label = usual_label(stack) + (group.differences.empty() ? "" : ", with lesser differences");
    }
    if (std::string ending = ending_text(state.ending, job_.members[members[0]].report);
        shows_endings_ && !ending.empty())
      group.label = ending + "; " + group.label;
    join_group(std::move(group), members);
    std::set<std::string> keys;
    for (const LibraryChange& fault : faults)
      if (fault.found && keys.insert(fault.found->key).second)
        odd_holders_[fault.found->key] += members.size();
    for (const auto& cause : split_by_cause(faults))
      if (!standard_.is_of_broken_ranks || is_from_baseline(cause[0])) add_oddity(cause, stack, members);
  }

  void join_group(GroupReport group, const Members& members) {
    std::string signature = group.label;
    for (const DifferenceReport& difference : group.differences)
      signature += "\n" + difference.subject + "\n" + difference.found;
    auto [place, is_new] = group_places_.emplace(std::move(signature), groups_.size());
    if (is_new) groups_.push_back({std::move(group)});
    Members& all = groups_[place->second].members;
    all.insert(all.end(), members.begin(), members.end());
  }

  void finish_group(Group& group) {
    std::ranges::sort(group.members, {}, [&](size_t i) {
      const MemberReport& member = job_.members[i].report;
      return std::tie(member.rank, member.host, member.file);
    });
    for (size_t i : group.members) group.report.members.push_back(job_.members[i].report);
    std::string who = counted(group.members.size(), noun_);
    if (group.members.size() <= 3) who = name_members(job_, group.members);
    group.report.label = who + ": " + group.report.label;
    result_.groups.push_back(std::move(group.report));
  }

  std::string standard_name(const LibraryChange& change) const {
    if (is_from_baseline(change)) return "the baseline";
    return fmt::format("the {}s that {}", noun_,
                       standard_.has_left_out_failures ? "work and agree" : "agree");
  }

  // Each odd build is a finding, up to a few; a library that each rank compiles for itself gives one more.
  void add_oddity(const std::vector<LibraryChange>& cause, const Stack& stack, const Members& members) {
    constexpr size_t kMostVariants = 4;
    std::string variant = cause[0].found ? cause[0].found->identity() : "";
    std::vector<size_t>& places = oddity_places_[cause[0].subject().key];
    auto same =
        std::ranges::find_if(places, [&](size_t i) { return oddities_[i].variants.contains(variant); });
    if (same == places.end() && places.size() < kMostVariants) {
      places.push_back(oddities_.size());
      oddities_.push_back(
          {cause[0], {diagnose_changes(cause, standard_.stack, stack, standard_name(cause[0]))}});
      for (const LibraryChange& change : cause)
        for (const SharedLibrary& side : {change.expected, change.found})
          if (side) oddities_.back().ranks.files.insert({side->path, side->realpath});
      same = places.end();
    }
    Oddity& oddity = oddities_[same == places.end() ? places.back() : *same];
    oddity.variants.insert(variant);
    oddity.ranks.members.insert(oddity.ranks.members.end(), members.begin(), members.end());
  }

  // "where 3 other ranks load NCCL 2.28.9".
  std::string contrast_of(const Oddity& oddity) {
    const LibraryChange& lead = oddity.lead;
    std::string expected = lead.expected ? title_in(lead, *lead.expected) : "";
    if (is_from_baseline(lead)) {
      if (!lead.expected) return "which the baseline does not have";
      return lead.found ? "where the baseline has " + expected : "which the baseline has";
    }
    size_t count = total_ - oddity.ranks.members.size();
    if (lead.expected) count = standard_.holders.at(lead.expected->key) - odd_holders_[lead.expected->key];
    std::string others = counted(count, fmt::format("other {}", noun_));
    if (!lead.expected) return fmt::format("which {} {} not", others, count == 1 ? "does" : "do");
    others += count == 1 ? " loads" : " load";
    return lead.found ? fmt::format("where {} {}", others, expected) : "which " + others;
  }

  void finish_oddity(Oddity& oddity) {
    const LibraryChange& lead = oddity.lead;
    OddRanks& ranks = oddity.ranks;
    bool is_one = ranks.members.size() == 1;
    std::string deed = is_one ? "loads" : "load";
    if (!lead.found) {
      std::string name = lead.is_second_copy ? lead.expected->path : lead.expected->key;
      deed = fmt::format("{} not load `{}`", is_one ? "does" : "do", name);
    } else if (oddity.variants.size() > 1) {
      deed += fmt::format(" {} of `{}`", counted(oddity.variants.size(), "other build"), lead.found->key);
    } else {
      deed = fmt::format("{}{} {}", lead.expected ? "" : "also ", deed, found_text(lead));
    }
    ranks.diagnosis.code = is_from_baseline(lead) ? Code::kBaselineDrift : Code::kRankMismatch;
    ranks.diagnosis.message =
        fmt::format("{} {}, {}", name_members(job_, ranks.members), deed, contrast_of(oddity));
    ranks.diagnosis.ranks = rank_numbers(job_, ranks.members);
    std::ranges::sort(ranks.members);
    result_.oddities.push_back(std::move(ranks));
  }

  const JobEvidence& job_;
  const std::vector<RankState>& states_;
  const RankStandard& standard_;
  std::string_view noun_;
  size_t total_ = 0;
  bool shows_endings_ = false;
  RankComparison result_;
  std::set<std::string> doubtful_;
  std::deque<Group> groups_;
  std::vector<Oddity> oddities_;
  std::map<std::string, size_t> group_places_, odd_holders_;
  std::map<std::string, std::vector<size_t>> oddity_places_;
};

}  // namespace

RankComparison compare_ranks(const JobEvidence& job, const std::vector<RankState>& states,
                             const Members& present, const RankStandard& standard) {
  return RankComparer(job, states, standard).compare(present);
}

}  // namespace ldproof
