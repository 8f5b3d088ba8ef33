#include "rules/compare/gated_copies.h"

#include <fmt/core.h>

#include "base/path.h"
#include "rules/compare/rank_endings.h"

namespace ldproof {
namespace {

Libraries libraries_of(const Stack& stack) {
  Libraries all;
  for (const auto& [key, copies] : stack.libraries) all.insert(all.end(), copies.begin(), copies.end());
  return all;
}

}  // namespace

void for_each_loader(const Evidence& evidence, const std::function<void(const LoadedFiles&)>& visit) {
  const Report& report =
      evidence.before_and_after.empty() ? evidence.report : evidence.before_and_after[1].report;
  for (const ProcessReport& process : report.processes) {
    LoadedFiles loader;
    // Whatever opens an unused library gets what that one needs.
    if (process.unused) loader.unused = Unused::kInReach;
    for (const ObjectReport& object : process.objects) {
      auto library = std::make_shared<Library>(library_of(object));
      if (process.unused == Unused::kOutOfReach && object.path == process.target) {
        visit({{library}, {}, process.unused});
      } else {
        loader.libraries.push_back(library);
      }
    }
    if (process.rank && evidence.job) loader.ranks = {*process.rank};
    visit(loader);
  }
  if (!evidence.job || !report.processes.empty()) return;
  const JobEvidence& job = *evidence.job;
  std::vector<RankState> states = states_of_ranks(evidence);
  std::map<std::pair<size_t, bool>, Members> cohorts;
  for (size_t i = 0; i < job.members.size(); ++i)
    if (!job.members[i].report.attempt && !job.members[i].is_agent)
      cohorts[{job.members[i].stack, !states[i].is_partial}].push_back(i);
  for (const auto& [key, members] : cohorts)
    visit({libraries_of(job.stacks[key.first]), rank_numbers(job, members), std::nullopt, key.second});
}

std::optional<NamedCopy> copy_named(const Library& library, const std::string& name) {
  std::string stem = normalise_package_name(LibraryName(library.key).stem);
  if (!library.component.empty() && (normalise_package_name(library.component) == name || stem == name))
    return NamedCopy{&library, library.version};
  if (!library.package.empty() && normalise_package_name(library.package_name()) == name)
    return NamedCopy{&library, library.package_version(), version_scheme_of(library.package_manager)};
  for (const auto& [part, version] : library.embedded)
    if (part == name && name != "cudart") return NamedCopy{&library, version};
  if (stem == name || stem == "lib" + name || normalise_package_name(library.key) == name)
    return NamedCopy{&library, std::string(LibraryName(library.realpath).version)};
  return std::nullopt;
}

Requirement parse_gate(const std::string& text) {
  Requirement requirement = parse_pip_requirement(text);
  if (requirement.name == "cuda") requirement.name = "cudart";
  return requirement;
}

void list_copy(const NamedCopy& copy, const LoadedFiles& loader, Diagnosis& diagnosis) {
  constexpr size_t kMostCopies = 12;
  if (diagnosis.facts.size() < kMostCopies)
    diagnosis.add_line(fmt::format("{}  {}  ({})", copy.version.empty() ? "unknown" : copy.version,
                                   copy.library->path, copy.library->found_by));
  diagnosis.ranks.insert(diagnosis.ranks.end(), loader.ranks.begin(), loader.ranks.end());
}

}  // namespace ldproof
