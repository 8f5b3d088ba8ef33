#include "rules/compare/drift.h"

#include <fmt/core.h>

#include <set>

namespace ldproof {
namespace {

std::string setting_of(const Stack& stack, const std::string& name) {
  auto found = stack.settings.find(name);
  return found == stack.settings.end() ? "" : found->second;
}

std::string with_rule(const Library& library) {
  return library.path + (library.found_by.empty() ? "" : "  (" + library.found_by + ")");
}

std::optional<Fix> variable_fix(const Library& library, const Stack& expected, const Stack& found) {
  std::string name = library.found_by == "preload" ? "LD_PRELOAD" : library.found_by;
  std::string value = setting_of(expected, name);
  // The name comes from a saved report, and goes into a shell line unquoted.
  if ((name != "LD_LIBRARY_PATH" && name != "LD_PRELOAD") || value == setting_of(found, name) ||
      contains(value, "***"))
    return std::nullopt;
  if (value.empty()) return Fix{"unset " + name, "unset " + name, {{name, std::nullopt}}};
  return Fix{"set " + name + " back", fmt::format("export {}={}", name, shell_quote(value)), {{name, value}}};
}

std::string drift_message(const LibraryChange& change) {
  const Library& library = change.subject();
  if (!change.expected) return fmt::format("`{}` is loaded, and is not in the baseline", library.key);
  if (!change.found) return fmt::format("`{}` is in the baseline, and is not loaded", library.key);
  const std::string &before = change.expected->version, &after = library.version;
  if (before == after || before.empty() || after.empty())
    return fmt::format("`{}` has other bytes than in the baseline{}{}", library.key,
                       before == after && !after.empty() ? ", though both are version " + after : "",
                       changed_rule(change));
  return fmt::format("`{}` is {}{}, and the baseline has {}", library.key, library.title(),
                     changed_rule(change), before);
}

}  // namespace

std::string changed_rule(const LibraryChange& change) {
  bool differs = change.found && !change.found->found_by.empty() && change.found->found_by != "program" &&
                 (!change.expected || change.expected->found_by != change.found->found_by ||
                  change.expected->path != change.found->path);
  return differs ? ", through " + change.found->found_by : "";
}

std::vector<std::vector<LibraryChange>> split_by_cause(const std::vector<LibraryChange>& changes) {
  std::vector<std::vector<LibraryChange>> causes;
  std::map<std::string, size_t> places;
  for (const LibraryChange& change : changes) {
    const Library& library = change.subject();
    Strings keys;
    if (library.found_by == "LD_LIBRARY_PATH" && !changed_rule(change).empty())
      keys.push_back("entry " + library.found_through);
    if (!library.package.empty()) keys.push_back("package " + library.package);
    // What came or went without a counterpart follows the library that asks for it, or else the rest.
    if (!change.expected || !change.found)
      keys.insert(keys.end(), {"file " + library.requested_by, change.found ? "added" : "removed"});
    auto known =
        std::find_if(keys.begin(), keys.end(), [&](const std::string& key) { return places.contains(key); });
    size_t place = known == keys.end() ? causes.size() : places[*known];
    causes.resize(std::max(causes.size(), place + 1));
    causes[place].push_back(change);
    for (const SharedLibrary& side : {change.expected, change.found})
      if (side) keys.push_back("file " + side->path);
    for (const std::string& key : keys) places.emplace(key, place);
  }
  return causes;
}

DifferenceReport describe_change(const LibraryChange& change, bool matters) {
  return {change.subject().key, change.expected ? change.expected->mark() : "",
          change.found ? change.found->mark() : "", matters};
}

std::vector<DifferenceReport> compare_settings(const Stack& expected, const Stack& found) {
  std::set<std::string> names;
  for (const Stack* stack : {&expected, &found})
    for (const auto& [name, value] : stack->settings) names.insert(name);
  std::vector<DifferenceReport> differences;
  for (const std::string& name : names)
    if (setting_of(expected, name) != setting_of(found, name))
      differences.push_back({name, setting_of(expected, name), setting_of(found, name)});
  return differences;
}

Finding finding_for_changes(const std::vector<LibraryChange>& cause, const Stack& expected,
                            const Stack& found, std::string_view standard) {
  const LibraryChange& lead = cause[0];
  Finding finding{.culprit = lead.subject().path};
  if (lead.found)
    finding.evidence.push_back(fmt::format("found     {}: {}", with_rule(*lead.found), lead.found->mark()));
  if (lead.expected)
    finding.evidence.push_back(
        fmt::format("expected  {}: {}", with_rule(*lead.expected), lead.expected->mark()));
  Strings others;
  for (size_t i = 1; i < cause.size(); ++i)
    others.push_back(cause[i].subject().key + (!cause[i].found      ? " (absent)"
                                               : !cause[i].expected ? " (new)"
                                                                    : ""));
  if (!others.empty()) finding.evidence.push_back("with it   " + some_of(others, 6));
  for (const SharedLibrary& side : {lead.found, lead.expected})
    if (auto fix = side && finding.fixes.empty() ? variable_fix(*side, expected, found) : std::nullopt) {
      fix->text += fmt::format(", as in {}", standard);
      finding.fixes.push_back(*fix);
    }
  if (finding.fixes.empty())
    finding.fixes.push_back({!lead.expected ? fmt::format("find out what asks for it: ldproof why {} REPORT",
                                                          shell_quote(lead.found->key))
                             : lead.expected->package.empty()
                                 ? fmt::format("restore the `{}` of {}", lead.expected->path, standard)
                                 : fmt::format("install {}, as in {}", lead.expected->package, standard)});
  return finding;
}

void judge_drift(const Stack& baseline, const Stack& found, const MemberReport& member, Report& report) {
  // A prediction has no dlopen calls, and `pid` sees no wrapper, so between commands only common files count.
  bool is_like_for_like = baseline.command == found.command && baseline.observed == found.observed;
  GroupReport group{.members = {member}};
  std::vector<LibraryChange> drifted;
  Strings doubtful;
  for (const LibraryChange& change : compare_stacks(baseline, found)) {
    bool matters = change.is_certain &&
                   ((change.expected && change.found) || is_like_for_like ||
                    change.subject().found_by == "preload" || (change.is_second_copy && change.found));
    if (matters) drifted.push_back(change);
    change.is_certain ? group.differences.push_back(describe_change(change, matters))
                      : doubtful.push_back(change.found->path);
  }
  for (const auto& cause : split_by_cause(drifted)) {
    Finding finding = finding_for_changes(cause, baseline, found, "the baseline");
    finding.code = "baseline-drift";
    finding.message = drift_message(cause[0]);
    finding.fixes.push_back({"if the change is intended, save a new baseline with -o"});
    report.findings.push_back(std::move(finding));
  }
  if (!doubtful.empty())
    report.findings.push_back(
        {"not-checked",
         Severity::kNote,
         fmt::format("{} could not be compared, for want of a build ID or a hash on both sides",
                     counted(doubtful.size(), "file")),
         "",
         doubtful,
         {{"save both reports with --hash"}}});
  for (DifferenceReport& setting : compare_settings(baseline, found))
    group.differences.push_back(std::move(setting));
  group.is_odd = !drifted.empty();
  group.label = group.is_odd
                    ? counted(drifted.size(), "library differs", "libraries differ") + " from the baseline"
                    : "no library is found to differ from the baseline";
  report.groups = {std::move(group)};
}

}  // namespace ldproof
