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
  bool is_another_file = change.found && change.found->path != change.expected->path;
  if (is_another_file && (change.expected->package.empty() || change.found->found_by == "path"))
    return advice(fmt::format("have it load `{}`, as in {}", change.expected->path, standard));
  // The package is there, so it is the file or the way to it that has changed.
  bool has_package = std::ranges::any_of(found.libraries, [&](const auto& entry) {
    return entry.second[0]->package == change.expected->package;
  });
  if (change.expected->package.empty() || has_package)
    return advice(fmt::format("restore the `{}` of {}", change.expected->path, standard));
  return advice(fmt::format("install {}, as in {}", change.expected->package, standard));
}

// A baseline was masked when it was saved.
std::map<std::string, std::string> masked_settings_of(const Report& report) {
  Report variables = {.command = report.command, .driver = report.driver};
  for (const ProcessReport& process : report.processes)
    variables.processes.push_back({.environment = process.environment});
  mask_secrets(variables);
  return stack_of(variables).settings;
}

std::string drift_message(const LibraryChange& change) {
  const Library& library = change.subject();
  if (!change.expected) return fmt::format("`{}` is loaded, and is not in the baseline", library.key);
  if (!change.found) return fmt::format("`{}` is in the baseline, and is not loaded", library.key);
  const std::string &before = change.expected->version, &after = library.version;
  if (title_in(change, library) == library.package)
    return fmt::format("`{}` is of {}{}, and the baseline has {}", library.key, library.package,
                       changed_origin(change), change.expected->package);
  if (before == after || before.empty() || after.empty())
    return fmt::format("`{}` has other bytes than in the baseline{}{}", library.key,
                       before == after && !after.empty() ? ", though both are version " + after : "",
                       changed_origin(change).empty() ? "" : "; it is loaded" + changed_origin(change));
  return fmt::format("`{}` is {}{}, and the baseline has {}", library.key, library.title(),
                     changed_origin(change), before);
}

}  // namespace

std::string changed_origin(const LibraryChange& change) {
  bool differs = change.found && !change.found->found_by.empty() && change.found->found_by != "program" &&
                 (!change.expected || change.expected->found_by != change.found->found_by ||
                  change.expected->path != change.found->path);
  return differs && !origin_text(change.found->found_by).empty() ? " " + origin_text(change.found->found_by)
                                                                 : "";
}

std::string title_in(const LibraryChange& change, const Library& side) {
  bool is_of_two_releases = change.expected && change.found && !change.expected->package.empty() &&
                            !change.found->package.empty() &&
                            change.expected->package != change.found->package;
  if (is_of_two_releases && change.expected->title() == change.found->title()) return side.package;
  return side.component.empty() ? "`" + side.key + "`" : side.title();
}

std::vector<std::vector<LibraryChange>> split_by_cause(const std::vector<LibraryChange>& changes) {
  std::vector<std::vector<LibraryChange>> causes;
  enum Tie { kEntry, kPackage, kFile, kAdded, kRemoved };
  using Key = std::pair<Tie, std::string>;
  std::map<Key, size_t> places;
  for (const LibraryChange& change : changes) {
    const Library& library = change.subject();
    std::vector<Key> keys;
    if (library.found_by == "LD_LIBRARY_PATH" && !changed_origin(change).empty())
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
  return {change.subject().key,
          change.expected ? change.expected->mark() : "",
          change.found ? change.found->mark() : "",
          matters,
          change.expected ? change.expected->package : "",
          change.found ? change.found->package : ""};
}

std::vector<DifferenceReport> compare_settings(const Stack& expected, const Stack& found) {
  std::set<std::string> names;
  for (const Stack* stack : {&expected, &found})
    for (const auto& [name, value] : stack->settings) names.insert(name);
  std::vector<DifferenceReport> differences;
  for (const std::string& name : names)
    if (setting_of(expected, name) != setting_of(found, name))
      differences.push_back({.subject = name,
                             .expected = setting_of(expected, name),
                             .found = setting_of(found, name),
                             .is_setting = true});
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

// No prediction knows what a program opens by a path of its own choosing.
bool is_beyond_prediction(const LibraryChange& change, const Stack& baseline, const Stack& found) {
  if (baseline.observed == found.observed) return false;
  const Library& observed = baseline.observed ? *change.expected : *change.found;
  const Library& predicted = baseline.observed ? *change.found : *change.expected;
  return observed.found_by == "path" && observed.realpath != predicted.realpath &&
         predicted.found_by != "path" && predicted.found_by != "preload" && predicted.found_by != "program";
}

void compare_with_baseline(const Report& before, const Report& now, const std::string& file,
                           Evidence& evidence) {
  Stack baseline = stack_to_compare(before, stack_of(now)), found = stack_to_compare(now, stack_of(before));
  if (!now.was_saved) found.settings = masked_settings_of(now);
  // A prediction has no dlopen calls, and `pid` sees no wrapper, so between commands only common files count.
  bool is_like_for_like = baseline.command == found.command && baseline.observed == found.observed;
  // Each file of a folder is judged in a process of its own, so two copies there are no second copy.
  bool counts_copies = found.observed || !baseline.observed || now.processes.size() == 1;
  bool has_failed = now.command_status().value_or(0) && before.command_status() != now.command_status();
  GroupReport group{.members = {{now.rank, now.host, file, now.command_status()}}};
  std::vector<LibraryChange> drifted;
  Strings doubtful;
  for (const LibraryChange& change : compare_stacks(baseline, found)) {
    if (!change.is_certain) {
      doubtful.push_back(change.found->path);
      continue;
    }
    bool is_exchange = change.expected && change.found;
    bool is_preload = change.subject().found_by == "preload";
    bool is_second_copy = change.is_second_copy && change.found && counts_copies;
    // A run that failed is compared by that failure, and not by all that it never got to load.
    if (has_failed && !is_exchange && !is_preload && !is_second_copy) continue;
    bool matters = is_like_for_like || is_preload || is_second_copy;
    if (is_exchange) matters = !is_beyond_prediction(change, baseline, found);
    if (matters) drifted.push_back(change);
    group.differences.push_back(describe_change(change, matters));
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
  if (!evidence.job) evidence.report.groups.clear();
  evidence.report.groups.push_back(std::move(group));
}

}  // namespace

void judge_drift(Evidence& evidence, const Policy& policy) {
  Report& report = evidence.report;
  if (const auto& pair = evidence.before_and_after; !pair.empty()) {
    bool is_explained = !evidence.diagnoses.empty();
    compare_with_baseline(pair[0].report, pair[1].report, pair[1].path, evidence);
    std::optional<int64_t> status = pair[1].report.command_status();
    if (!status.value_or(0)) return;
    report.summary = fmt::format("`{}` failed with {}", pair[1].path, status_text(*status));
    if (pair[0].report.command_status() == 0)
      report.summary += fmt::format(", and `{}` worked", pair[0].path);
    if (!is_explained)
      evidence.diagnoses.push_back({Code::kUnexplained, Severity::kWarning,
                                    fmt::format("`{}` holds no cause for its failure", pair[1].path)});
  }
  // `diff` has no processes of its own; the verdict on its job takes the baseline into account.
  if (policy.baseline && !(evidence.job && report.processes.empty()))
    compare_with_baseline(*policy.baseline, report, policy.baseline_path, evidence);
}

}  // namespace ldproof
