// A package's copy is gone, so the search went on to another one, which does not fit.
#include "rules/load/package_records.h"

namespace ldproof {
namespace {

std::optional<Diagnosis> lost_copy_on_trail(const RuleContext& c, const Need& need) {
  if (need.object == kNoObject || !need.trail) return std::nullopt;
  for (const Candidate& tried : *need.trail) {
    if (tried.verdict != Verdict::kAbsent) continue;
    if (auto damage = check_absent_file(c.machine, c.absolute(tried.path))) return damage;
  }
  return std::nullopt;
}

bool is_due_to(const Diagnosis& diagnosis, const Object& user, const Object& stand_in) {
  Cause misfit{Cause::kWrongProvider, stand_in.realpath};
  if (has(diagnosis.symptom_of, misfit) || has(diagnosis.explains, misfit)) return true;
  if (diagnosis.subjects.empty()) return false;
  const std::string& wanted_by = diagnosis.subjects[0].wanted_by;
  return wanted_by == stand_in.realpath ||
         (wanted_by == user.realpath && diagnosis.code == Code::kSymbolMissing);
}

void blame_lost_copy(RuleContext& c, size_t first, ObjectId requester, const Need& need) {
  if (need.object == kNoObject) return;
  const Object& stand_in = c.process[need.object];
  std::vector<size_t> symptoms;
  for (size_t i = first; i < c.found.size(); ++i)
    if (c.found[i].is_serious() && is_due_to(c.found[i], c.process[requester], stand_in))
      symptoms.push_back(i);
  if (symptoms.empty()) return;
  std::optional<Diagnosis> damage = lost_copy_on_trail(c, need);
  if (!damage || !damage->is_serious()) return;
  Cause lost{Cause::kBadFile, damage->culprit};
  for (size_t i : symptoms) {
    c.found[i].symptom_of = {lost};
    c.found[i].causes.clear();
    damage->severity = std::max(damage->severity, c.found[i].severity);
  }
  damage->explains.push_back(lost);
  damage->add_fact("effect", fmt::format("`{}` gets {} in its place, which does not fit",
                                         c.name_of(requester), c.describe(need.object)));
  c.found.push_back(std::move(*damage));
}

}  // namespace

void blame_lost_copies(RuleContext& c, const Load& load, size_t first) {
  for (ObjectId id : load.members)
    for (const Need& need : c.process[id].needs) blame_lost_copy(c, first, id, need);
}

}  // namespace ldproof
