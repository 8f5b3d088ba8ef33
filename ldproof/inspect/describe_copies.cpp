#include "inspect/describe_copies.h"

#include "base/path.h"

namespace ldproof {

void mark_called_copies(const Process& process, const std::vector<ObjectReport*>& reports) {
  std::map<std::string, std::vector<ObjectId>> twins;
  for (ObjectId id : process.load_order())
    if (reports[id] && reports[id]->component && !reports[id]->unloaded)
      twins[twin_key(*reports[id])].push_back(id);
  std::erase_if(twins, [](const auto& entry) { return entry.second.size() < 2; });
  // A load that only sets the stage, and a running process's, are not bound.
  auto is_unbound = [](const Load& load) { return load.call.as_context; };
  if (twins.empty() || !process[0].bindings || std::ranges::any_of(process.loads(), is_unbound)) return;
  for (const auto& [key, copies] : twins)
    for (ObjectId id : copies) reports[id]->is_called = false;
  for (ObjectId user : process.load_order()) {
    if (!process[user].bindings || !reports[user]) continue;
    const std::optional<ComponentReport>& own = reports[user]->component;
    for (const Binding& binding : *process[user].bindings) {
      ObjectReport* definer = binding.definer == kNoObject ? nullptr : reports[binding.definer];
      // One copy's calls to itself may land in the other, and say nothing about the program's.
      if (definer && definer->is_called.has_value() && !(own && own->name == definer->component->name))
        definer->is_called = true;
    }
  }
}

// Once a file was opened by its path, every later request for its SONAME gets it without a search.
void add_unconsidered_copies(const Machine& machine, const Process& process,
                             const std::vector<ObjectReport*>& reports) {
  for (ObjectId id : process.load_order()) {
    ObjectReport* report = reports[id];
    if (!report || !report->soname.starts_with("lib") || !contains(report->requested_as, "/") ||
        (report->found_by != "path" && report->found_by != "preload"))
      continue;
    std::set<FileId> seen = {process[id].id};
    for (const Candidate& other :
         process.all_candidates(std::max(process[id].requester, 0), report->soname)) {
      std::string path = join_path(process.launch().cwd, other.path);
      if (other.verdict != Verdict::kChosen || !seen.insert(machine.files.status(path).id).second) continue;
      bool has_owner = other.rule == Rule::kRpath || other.rule == Rule::kRunpath;
      report->unconsidered.push_back({other.path, std::string(rule_name(other.rule)),
                                      has_owner ? process[other.owner].path : "", "not considered",
                                      machine.components.identify(path).value_or(Component()).version});
    }
  }
}

}  // namespace ldproof
