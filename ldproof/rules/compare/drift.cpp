#include "rules/compare/drift.h"

#include <fmt/core.h>

#include <set>

#include "base/path.h"
#include "report/secrets.h"

namespace ldproof {
namespace {

std::string setting_of(const Stack& stack, const std::string& name) {
  auto found = stack.settings.find(name);
  return found == stack.settings.end() ? "" : found->second;
}

std::string with_rule(const Library& library) {
  return library.path + (library.found_by.empty() ? "" : "  (" + library.found_by + ")");
}

std::optional<SetVariable> variable_to_restore(const Library& library, const Stack& expected,
                                               const Stack& found) {
  if (library.found_by != "preload" && library.found_by != "LD_LIBRARY_PATH") return std::nullopt;
  SetVariable::Name name = library.found_by == "preload" ? SetVariable::kPreload : SetVariable::kLibraryPath;
  std::string value = setting_of(expected, variable_name(name));
  if (value == setting_of(found, variable_name(name)) || contains(value, "***")) return std::nullopt;
  if (value.empty()) return SetVariable{name};
  return SetVariable{name, value};
}

Remedy way_back(const LibraryChange& change, const Stack& expected, const Stack& found,
                std::string_view standard) {
  for (const SharedLibrary& side : {change.found, change.expected})
    if (auto setting = side ? variable_to_restore(*side, expected, found) : std::nullopt)
      return {*setting, fmt::format("as in {}", standard)};
  if (!change.expected)
    return advice(fmt::format("find out what asks for it: ldproof why {} REPORT",
                              shell_quote(as_operand(change.found->key))));
  if (change.expected->package.empty())
    return advice(fmt::format("restore the `{}` of {}", change.expected->path, standard));
  return advice(fmt::format("install {}, as in {}", change.expected->package, standard));
}

// A baseline was masked when it was saved.
Stack masked_stack_of(const Report& report) {
  Report variables = {.command = report.command, .driver = report.driver};
  for (const ProcessReport& process : report.processes)
    variables.processes.push_back({.environment = process.environment});
  mask_secrets(variables);
  Stack stack = stack_of(report);
  stack.settings = stack_of(variables).settings;
  return stack;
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
  enum Tie { kEntry, kPackage, kFile, kAdded, kRemoved };
  using Key = std::pair<Tie, std::string>;
  std::map<Key, size_t> places;
  for (const LibraryChange& change : changes) {
    const Library& library = change.subject();
    std::vector<Key> keys;
    if (library.found_by == "LD_LIBRARY_PATH" && !changed_rule(change).empty())
      keys.emplace_back(kEntry, library.found_through);
    if (!library.package.empty()) keys.emplace_back(kPackage, library.package);
    // What came or went without a counterpart follows the library that asks for it, or else the rest.
    if (!change.expected || !change.found)
      keys.insert(keys.end(), {{kFile, library.requested_by}, {change.found ? kAdded : kRemoved, ""}});
    auto known = std::ranges::find_if(keys, [&](const Key& key) { return places.contains(key); });
    size_t place = known == keys.end() ? causes.size() : places[*known];
    causes.resize(std::max(causes.size(), place + 1));
    causes[place].push_back(change);
    for (const SharedLibrary& side : {change.expected, change.found})
      if (side) keys.emplace_back(kFile, side->path);
    for (const Key& key : keys) places.emplace(key, place);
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

Diagnosis diagnose_changes(const std::vector<LibraryChange>& cause, const Stack& expected, const Stack& found,
                           std::string_view standard) {
  const LibraryChange& lead = cause[0];
  Diagnosis diagnosis{.culprit = lead.subject().path};
  if (lead.found)
    diagnosis.add_fact("found", fmt::format("{}: {}", with_rule(*lead.found), lead.found->mark()));
  if (lead.expected)
    diagnosis.add_fact("expected", fmt::format("{}: {}", with_rule(*lead.expected), lead.expected->mark()));
  Strings others;
  for (size_t i = 1; i < cause.size(); ++i) {
    others.push_back(cause[i].subject().key);
    if (!cause[i].found) others.back() += " (absent)";
    if (!cause[i].expected) others.back() += " (new)";
  }
  if (!others.empty()) diagnosis.add_fact("with it", some_of(others, 6));
  diagnosis.subjects = {{Subject::kLibrary, lead.subject().key, lead.subject().identity()}};
  diagnosis.offer(way_back(lead, expected, found, standard));
  return diagnosis;
}

Diagnosis note_uncompared(std::string message, const Strings& files, std::string cure) {
  Diagnosis note{
      Code::kNotChecked, Severity::kNote, std::move(message), "", {{Subject::kTopic, "comparison"}}};
  for (const std::string& file : files) note.add_fact("", file);
  note.advise(std::move(cure));
  return note;
}

namespace {

void compare_with_baseline(const Stack& baseline, const Stack& found, const MemberReport& member,
                           Evidence& evidence) {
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
    if (change.is_certain) group.differences.push_back(describe_change(change, matters));
    if (!change.is_certain) doubtful.push_back(change.found->path);
  }
  for (const auto& cause : split_by_cause(drifted)) {
    Diagnosis diagnosis = diagnose_changes(cause, baseline, found, "the baseline");
    diagnosis.code = Code::kBaselineDrift;
    diagnosis.message = drift_message(cause[0]);
    diagnosis.advise("if the change is intended, save a new baseline with -o");
    evidence.diagnoses.push_back(std::move(diagnosis));
  }
  if (!doubtful.empty())
    evidence.diagnoses.push_back(
        note_uncompared(counted(doubtful.size(), "file") +
                            " could not be compared, for want of a build ID or a hash on both sides",
                        doubtful, "save both reports with --hash"));
  for (DifferenceReport& setting : compare_settings(baseline, found))
    group.differences.push_back(std::move(setting));
  group.is_odd = !drifted.empty();
  group.label = group.is_odd
                    ? counted(drifted.size(), "library differs", "libraries differ") + " from the baseline"
                    : "no library is found to differ from the baseline";
  evidence.report.groups = {std::move(group)};
}

}  // namespace

void judge_drift(Evidence& evidence, const Policy& policy) {
  const Report& report = evidence.report;
  if (const auto& pair = evidence.before_and_after; !pair.empty())
    compare_with_baseline(pair[0].stack, pair[1].stack, pair[1].members[0], evidence);
  if (policy.baseline)
    compare_with_baseline(*policy.baseline, masked_stack_of(report),
                          {report.rank, report.host, policy.baseline_path}, evidence);
}

}  // namespace ldproof
