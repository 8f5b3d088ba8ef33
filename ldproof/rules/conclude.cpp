// One cause makes one finding, and a fix is called verified only after the model has run with it.
#include <numeric>
#include <set>

#include "findings/code.h"
#include "rules/context.h"

namespace ldproof {
namespace {

using Group = std::vector<const Diagnosis*>;

bool is_serious(const Diagnosis& diagnosis) { return diagnosis.finding.severity != Severity::kNote; }

std::vector<Group> group_by_cause(const Diagnoses& all) {
  std::vector<size_t> leader(all.size());
  std::iota(leader.begin(), leader.end(), 0);
  auto find = [&](size_t i) {
    while (leader[i] != i) i = leader[i] = leader[leader[i]];
    return i;
  };
  auto unite = [&](size_t a, size_t b) { leader[std::max(find(a), find(b))] = std::min(find(a), find(b)); };
  auto rank = [&](size_t i) { return code_rank(all[i].finding.code); };
  std::map<std::string, size_t> by_cause, explainers;
  for (size_t i = 0; i < all.size(); ++i) {
    const Finding& finding = all[i].finding;
    unite(i, by_cause.try_emplace(finding.code + finding.message + finding.culprit, i).first->second);
    // A note keeps apart from a fault with the same cause: it has a reason to be harmless.
    for (const std::string& cause : all[i].causes)
      unite(i, by_cause.try_emplace((is_serious(all[i]) ? "" : "note ") + cause, i).first->second);
    for (const std::string& key : all[i].explains)
      if (auto [best, is_new] = explainers.try_emplace(key, i); !is_new && rank(i) < rank(best->second))
        best->second = i;
  }
  for (size_t i = 0; i < all.size(); ++i) {
    for (const std::string& key : all[i].symptom_of) {
      auto explainer = explainers.find(key);
      if (explainer == explainers.end() || rank(explainer->second) >= rank(i)) continue;
      unite(i, explainer->second);
      break;
    }
  }
  std::map<size_t, Group> groups;
  for (size_t i = 0; i < all.size(); ++i) groups[find(i)].push_back(&all[i]);
  std::vector<Group> ordered;
  for (auto& [first, group] : groups) {
    std::stable_sort(group.begin(), group.end(), [](const Diagnosis* a, const Diagnosis* b) {
      return std::pair(code_rank(a->finding.code), b->finding.severity) <
             std::pair(code_rank(b->finding.code), a->finding.severity);
    });
    ordered.push_back(std::move(group));
  }
  return ordered;
}

// The same program and dlopen calls, as the model alone sees them under a change.
Situation replay(const Situation& before, const Change& change, Depth depth) {
  Launch launch = before.process->launch();
  for (const auto& [name, value] : change.env)
    value ? void(launch.environment[name] = *value) : void(launch.environment.erase(name));
  for (const auto& [file, substitute] : change.substitutes) launch.substitutes[file] = substitute;
  launch.added_run_paths = change.added_run_paths;
  std::vector<const Load*> calls;
  for (size_t i = 1; i < before.process->loads().size(); ++i) calls.push_back(&before.process->loads()[i]);
  auto position = [&](const std::string& name) {
    return std::find_if(calls.begin(), calls.end(),
                        [&](const Load* load) { return load->call.name == name; });
  };
  if (auto first = position(change.load_first), second = position(change.load_second);
      first != calls.end() && second < first)
    std::rotate(second, first, first + 1);
  auto process = std::make_shared<Process>(before.process->system(), launch, depth);
  for (const Load* load : calls) {
    process->open(load->call);
    for (ObjectId id : load->then_unloaded) process->unload((*before.process)[id].requested_as);
  }
  process->settle();
  Situation after = before;
  after.process = process;
  return after;
}

class Verifier {
 public:
  Verifier(const Machine& machine, const DiagnosisOptions& options) : machine_(machine), options_(options) {}

  // Nullopt if the change leaves the fault in place.
  std::optional<Fix> judge(const Group& group, const Remedy& remedy) {
    constexpr size_t kMostSituations = 4;  // the ranks of a job repeat one another
    Fix fix = remedy.fix;
    std::vector<const Situation*> situations;
    for (const Diagnosis* member : group)
      if (member->situation && situations.size() < kMostSituations) add_unique(situations, member->situation);
    if (!remedy.change || situations.empty()) return fix;
    Strings moved, next;
    for (const Situation* situation : situations) {
      Situation changed = replay(*situation, *remedy.change, depth());
      for (const Diagnosis& left : examine(machine_, changed, options_)) {
        if (std::any_of(group.begin(), group.end(),
                        [&](const Diagnosis* member) { return is_still_absent(*member, left); }))
          return std::nullopt;
        if (!is_serious(left)) continue;
        bool is_intended = left.finding.code == "library-shadowed" &&
                           left.finding.severity == Severity::kWarning &&
                           machine_.files.realpath(left.finding.culprit) == remedy.change->intended;
        if (is_intended) continue;
        if (std::any_of(group.begin(), group.end(),
                        [&](const Diagnosis* member) { return is_same_fault(*member, left); }))
          return std::nullopt;
        if (!was_there_before(*situation, left)) add_unique(next, left.finding.message);
      }
      add_moved_users(*situation->process, *changed.process, remedy.change->intended, moved);
    }
    if (!moved.empty()) fix.text += fmt::format("; this also moves {} onto that copy", some_of(moved));
    if (!next.empty()) fix.text += "; then another fault shows: " + next[0];
    fix.verified = next.empty();
    return fix;
  }

 private:
  Depth depth() const { return options_.files_only ? Depth::kFiles : Depth::kSymbols; }

  static bool is_same_fault(const Diagnosis& a, const Diagnosis& b) {
    if (a.finding.code != b.finding.code) return false;
    return a.finding.message == b.finding.message ||
           std::any_of(a.causes.begin(), a.causes.end(),
                       [&](const std::string& cause) { return has(b.causes, cause); });
  }

  // The model alone cannot see a program give up after a failed dlopen, so there that fault comes back as a
  // note.
  static bool is_still_absent(const Diagnosis& before, const Diagnosis& after) {
    return after.finding.code == "library-missing" && after.finding.culprit == before.finding.culprit &&
           !after.causes.empty() && has(before.causes, after.causes[0]);
  }

  bool was_there_before(const Situation& situation, const Diagnosis& diagnosis) {
    auto [entry, is_new] = baselines_.try_emplace(&situation);
    if (is_new) entry->second = examine(machine_, situation, options_);
    return std::any_of(entry->second.begin(), entry->second.end(), [&](const Diagnosis& old) {
      return is_serious(old) && is_same_fault(old, diagnosis);
    });
  }

  // Others that point to a copy of their own, had it, and now get the intended one.
  static void add_moved_users(const Process& before, const Process& after, const std::string& intended,
                              Strings& moved) {
    for (ObjectId id : after.load_order()) {
      for (const Need& need : after[id].needs) {
        ObjectId earlier = before.loaded(after[id].path);
        if (need.object == kNoObject || after[need.object].realpath != intended || earlier == kNoObject)
          continue;
        ObjectId had = before.provider_of(earlier, need.name);
        if (had != kNoObject && before[had].realpath != intended && before[had].requester == earlier &&
            before[had].found.owner == earlier)
          add_unique(moved, "`" + after[id].path + "`");
      }
    }
  }

  const Machine& machine_;
  const DiagnosisOptions& options_;
  std::map<const Situation*, Diagnoses> baselines_;
};

// A command names paths of the image, so pasted as it stands it would change this machine's files.
void confine_to_root(Fix& fix, const std::string& root) {
  std::string_view line = fix.command;
  if (root.empty() || line.empty() || line.starts_with("export ") || line.starts_with("unset ")) return;
  if (line.starts_with("sudo ")) line.remove_prefix(5);
  fix.command = shell_line({"sudo", "chroot", root, "sh", "-c", std::string(line)});
}

Finding merge(const Group& group, Verifier& verifier) {
  constexpr size_t kMostOthers = 6;
  Finding finding = group[0]->finding;
  Strings others;
  for (const Diagnosis* member : group) {
    finding.severity = std::max(finding.severity, member->finding.severity);
    if (member->finding.message == finding.message && member->finding.culprit == finding.culprit) continue;
    bool is_other_code = member->finding.code != finding.code;
    std::string line =
        is_other_code
            ? labelled("effect", fmt::format("{} [{}]", member->finding.message, member->finding.code))
            : labelled("also", member->finding.message == finding.message ? member->finding.culprit
                                                                          : member->finding.message);
    if (!add_unique(others, line) || others.size() > kMostOthers) continue;
    finding.evidence.push_back(line);
    for (const std::string& fact : member->finding.evidence)
      if (is_other_code && (fact.starts_with("pin ") || fact.starts_with("observed ")))
        add_unique(finding.evidence, fact);
  }
  if (others.size() > kMostOthers)
    finding.evidence.push_back(
        labelled("also", fmt::format("{} more of this cause", others.size() - kMostOthers)));
  for (const Remedy& remedy : group[0]->remedies) {
    // Notes keep their advice untried: there may be hundreds, and nothing is broken.
    std::optional<Fix> fix = finding.severity == Severity::kNote ? remedy.fix : verifier.judge(group, remedy);
    if (fix) finding.fixes.push_back(std::move(*fix));
  }
  return finding;
}

}  // namespace

std::vector<Finding> conclude(const Machine& machine, Diagnoses diagnoses, const DiagnosisOptions& options) {
  Verifier verifier(machine, options);
  std::vector<Finding> findings;
  // That a copy serves one user well is not worth saying where it fails another.
  std::set<std::string> at_fault;
  for (const Diagnosis& diagnosis : diagnoses)
    if (is_serious(diagnosis)) at_fault.insert(diagnosis.finding.culprit);
  std::erase_if(diagnoses, [&](const Diagnosis& d) {
    return !is_serious(d) && d.finding.code == "library-shadowed" && at_fault.contains(d.finding.culprit);
  });
  for (const Group& group : group_by_cause(diagnoses)) findings.push_back(merge(group, verifier));
  for (Finding& finding : findings)
    for (Fix& fix : finding.fixes) confine_to_root(fix, machine.files.root());
  sort_findings(findings);
  return findings;
}

}  // namespace ldproof
