// One cause makes one finding, and two causes make two.
#include <numeric>
#include <set>

#include "findings/fault.h"

namespace ldproof {
namespace {

class DisjointSets {
 public:
  explicit DisjointSets(size_t count) : leaders_(count) { std::iota(leaders_.begin(), leaders_.end(), 0); }

  size_t leader_of(size_t member) {
    while (leaders_[member] != member) member = leaders_[member] = leaders_[leaders_[member]];
    return member;
  }
  void unite(size_t a, size_t b) {
    a = leader_of(a);
    b = leader_of(b);
    leaders_[std::max(a, b)] = std::min(a, b);
  }

 private:
  std::vector<size_t> leaders_;
};

// That a copy serves one user well is not worth saying where it fails another.
void drop_outweighed_notes(Diagnoses& all) {
  std::set<std::string> at_fault;
  for (const Diagnosis& diagnosis : all)
    if (diagnosis.is_serious()) at_fault.insert(diagnosis.culprit);
  std::erase_if(all, [&](const Diagnosis& diagnosis) {
    return !diagnosis.is_serious() && diagnosis.code == Code::kLibraryShadowed &&
           at_fault.contains(diagnosis.culprit);
  });
}

// Many processes meet one fault. A note keeps apart from a fault: it has a reason to be harmless.
void unite_by_cause(const Diagnoses& all, DisjointSets& sets) {
  std::map<std::tuple<bool, Code, std::string_view, Subject>, size_t> repeats;
  std::map<std::pair<bool, Cause>, size_t> by_cause;
  for (size_t i = 0; i < all.size(); ++i) {
    const Diagnosis& one = all[i];
    Subject subject = one.subjects.empty() ? Subject() : one.subjects[0];
    sets.unite(i, repeats.try_emplace({one.is_serious(), one.code, one.culprit, subject}, i).first->second);
    for (const Cause& cause : one.causes)
      sets.unite(i, by_cause.try_emplace({one.is_serious(), cause}, i).first->second);
  }
}

void unite_symptoms(const Diagnoses& all, DisjointSets& sets) {
  std::map<Cause, size_t> explainers;
  for (size_t i = 0; i < all.size(); ++i) {
    for (const Cause& cause : all[i].explains) {
      size_t& best = explainers.try_emplace(cause, i).first->second;
      if (all[i].code < all[best].code) best = i;
    }
  }
  for (size_t i = 0; i < all.size(); ++i) {
    for (const Cause& cause : all[i].symptom_of) {
      auto explainer = explainers.find(cause);
      if (explainer == explainers.end() || all[explainer->second].code >= all[i].code) continue;
      sets.unite(i, explainer->second);
      break;
    }
  }
}

// Sorts places, because a diagnosis is costly to move.
Fault fault_of(Diagnoses& all, std::vector<size_t> places) {
  bool is_of_job =
      std::ranges::any_of(places, [&](size_t i) { return !all[i].ranks.empty() || all[i].saved; });
  // What is a warning within one rank is an error for a job, and is then told as that.
  std::ranges::sort(places, {}, [&](size_t i) {
    bool leads_job = all[i].severity == Severity::kError || !is_of_job;
    return std::tuple(!leads_job, all[i].code, -static_cast<int>(all[i].severity), i);
  });
  Fault fault;
  for (size_t i : places) {
    fault.severity = std::max(fault.severity, all[i].severity);
    fault.members.push_back(std::move(all[i]));
  }
  return fault;
}

}  // namespace

Faults merge_by_cause(Diagnoses diagnoses) {
  drop_outweighed_notes(diagnoses);
  DisjointSets sets(diagnoses.size());
  unite_by_cause(diagnoses, sets);
  unite_symptoms(diagnoses, sets);
  std::map<size_t, std::vector<size_t>> groups;
  for (size_t i = 0; i < diagnoses.size(); ++i) groups[sets.leader_of(i)].push_back(i);
  std::multimap<std::pair<int, Code>, Fault> ranked;
  for (auto& [leader, places] : groups) {
    Fault fault = fault_of(diagnoses, std::move(places));
    std::pair rank(-static_cast<int>(fault.severity), fault.lead().code);
    ranked.emplace(rank, std::move(fault));
  }
  Faults faults;
  for (auto& [rank, fault] : ranked) faults.push_back(std::move(fault));
  return faults;
}

}  // namespace ldproof
