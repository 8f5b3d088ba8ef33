// How each rank of a job ended, and how ranks are named.
#pragma once

#include "findings/evidence.h"

namespace ldproof {

enum class Ending : uint8_t {
  kUnknown,  // it was predicted, or read while it ran
  kWorked,
  kUnfinished,
  kStopped,  // from outside, as by its launcher after another rank had failed
  kFailed,   // for no reason that ldproof can see
  kBroken,   // with an error finding
};

struct RankState {
  Ending ending = Ending::kUnknown;
  bool has_error = false;
  bool is_partial = false;  // it may have ended before it had loaded everything

  bool has_failed() const { return ending == Ending::kFailed || ending == Ending::kBroken; }
};
using Members = std::vector<size_t>;  // places in the job

// One for each member of the evidence's job.
std::vector<RankState> states_of_ranks(const Evidence& evidence);
// "failed with exit status 1"; empty where it is unknown.
std::string ending_text(Ending ending, const MemberReport& member);
// Sorted, each once.
std::vector<int64_t> rank_numbers(const JobEvidence& job, const Members& members);
// "ranks 0-3 on node-7", or the hosts and files of reports that have no rank.
std::string name_members(const JobEvidence& job, const Members& members);
// "rank", or "report" where there are none.
std::string_view member_noun(const JobEvidence& job);

}  // namespace ldproof
