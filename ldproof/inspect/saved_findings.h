// The findings of many ranks' reports, folded by cause.
#pragma once

#include "inspect/job.h"

namespace ldproof {

// A saved finding, to be merged with new ones and shown in its own words.
Diagnosis diagnosis_of(const Finding& saved);

class SavedFindings {
 public:
  // `members` are the numbers of the report's `records`.
  void add(const Report& report, const std::vector<RankRecord>& records, const std::vector<size_t>& members);
  // Adds the diagnoses that some kept member has, and their plan if they agree on one.
  std::vector<SharedDiagnosis> finish(const JobBuilder& builder, Evidence& evidence);

 private:
  struct Folded {
    Finding finding;
    std::vector<size_t> members;
    std::optional<Plan> plan;
  };

  Folded& place_of(const Finding& finding, const Report& report, std::set<std::string>& new_codes);

  std::vector<Folded> folded_;
  std::unordered_map<std::string, size_t> places_;
  std::map<std::string, size_t> variants_;  // for each code, how many reports brought a new finding of it
};

}  // namespace ldproof
