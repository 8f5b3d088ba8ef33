// Sorts reports, or the processes of one, into the ranks of a job.
#pragma once

#include <deque>

#include "findings/evidence.h"

namespace ldproof {

// Whether a rank that is not there is worth a word.
enum class Coverage : uint8_t { kChosen, kWholeHost, kWholeJob };

// One rank, as a report shows it.
struct RankRecord {
  MemberReport member;
  std::optional<Job> job;        // that the whole report belongs to, or else the rank's own
  std::optional<Job> inner_job;  // where the report is a launcher's
  Stack stack;
  std::optional<int64_t> world_size;
  std::string digest;
  std::vector<int64_t> pids;
};

// One record for a report of one rank or of none. Of several jobs in one report, the last one counts, and
// `left_out` gets the number of the others' ranks.
std::vector<RankRecord> split_into_ranks(const Report& report, const std::string& file, size_t& left_out);

class JobBuilder {
 public:
  // Returns the member's number.
  size_t add(const RankRecord& record);
  // Keeps only the job with this id, or else the newest. Returns how many members it dropped.
  size_t drop_other_jobs(const std::string& id);
  // Gives the evidence its job. `diagnoses` name members by their numbers.
  void finish(Coverage coverage, std::vector<SharedDiagnosis> diagnoses, Evidence& evidence);

  bool is_kept(size_t member) const { return !entries_[member].is_dropped; }
  // The ids of the jobs that were dropped.
  const Strings& other_ids() const { return other_ids_; }

 private:
  struct Entry {
    JobMember member;
    std::optional<Job> job;
    std::optional<Launcher> launcher;  // that gave it its rank
    int64_t attempt = 0;
    std::optional<int64_t> size, local_size;
    bool is_dropped = false;
  };

  void mark_agents();
  void mark_earlier_attempts();
  void name_absent_ranks(Coverage coverage, Evidence& evidence) const;

  std::deque<Entry> entries_;
  StackPool stacks_;
  Strings other_ids_;
};

// For `run` and `pid`, where their processes are several ranks.
void gather_live_job(Coverage coverage, Evidence& evidence);
// Makes it the report of this one rank, from ldproof's start until now.
void set_own_rank(const Rank& rank, Report& report);

}  // namespace ldproof
