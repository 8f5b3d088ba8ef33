#include "findings/wording.h"

#include <fmt/core.h>

#include <set>

#include "base/path.h"

namespace ldproof {
namespace {

struct ActionText {
  std::string operator()(const PathEdit& edit) const {
    if (edit.kind == PathEdit::kRemove && edit.folder.empty())
      return "remove the empty entry, which means the working directory, from LD_LIBRARY_PATH";
    if (edit.kind == PathEdit::kRemove) return fmt::format("remove `{}` from LD_LIBRARY_PATH", edit.folder);
    if (edit.kind == PathEdit::kPrepend && !edit.before.empty() && edit.before != edit.folder)
      return fmt::format("put `{}` first on LD_LIBRARY_PATH", edit.folder);
    return fmt::format("add `{}` to LD_LIBRARY_PATH", edit.folder);
  }
  std::string operator()(const PreloadEdit& edit) const {
    if (edit.kind == PreloadEdit::kAdd) return fmt::format("preload `{}`", edit.file);
    return fmt::format("remove `{}` from LD_PRELOAD", edit.file);
  }
  std::string operator()(const SetVariable& set) const {
    return fmt::format("{} {}", set.value ? "set" : "unset", variable_name(set.name));
  }
  std::string operator()(const AddRunPath& add) const {
    return fmt::format("give `{}` that run path, when linking with {} or afterwards", base_name(add.file),
                       shell_quote("-Wl,-rpath," + add.entry));
  }
  std::string operator()(const LoadOrder& order) const {
    return fmt::format("{} `{}` before `{}`", order.is_import ? "import" : "load", order.first, order.second);
  }
  std::string operator()(const Relink& relink) const { return relink.edit; }
  std::string operator()(const PackageOperation& operation) const { return operation.goal; }
  std::string operator()(const Repair& repair) const { return repair.goal; }
  std::string operator()(const Advice& advice) const { return advice.text; }
};

// Variables and link commands are not here: several steps make one line of those.
std::vector<Strings> commands_of(const Action& action, Questions questions) {
  std::vector<Strings> commands;
  if (const auto* add = std::get_if<AddRunPath>(&action)) {
    Strings& line = commands.emplace_back(Strings{"patchelf", "--add-rpath", add->entry, add->file});
    // patchelf writes a DT_RUNPATH unless told otherwise, which would cancel every inherited RPATH.
    if (!add->has_runpath) line.insert(line.begin() + 1, "--force-rpath");
  } else if (const auto* operation = std::get_if<PackageOperation>(&action)) {
    for (const InstallerCall& call : operation->calls) commands.push_back(installer_words(call, questions));
  } else if (const auto* repair = std::get_if<Repair>(&action)) {
    commands.push_back(repair->command);
  } else if (const auto* advice = std::get_if<Advice>(&action); advice && !advice->command.empty()) {
    commands.push_back(advice->command);
  }
  return commands;
}

std::string line_of(const Remedy& step, Questions questions) {
  Strings parts;
  for (Strings& command : commands_of(step.action, questions)) {
    if (!step.root.empty() && command[0] == "sudo") command.erase(command.begin());
    parts.push_back(shell_line(command));
  }
  if (step.root.empty() || parts.empty()) return join(parts, " && ");
  // The paths are the image's, so pasted as it stands the line would change this machine's files.
  Strings line = as_root();
  line.insert(line.end(), {"chroot", step.root, "sh", "-c", join(parts, " && ")});
  return shell_line(line);
}

std::string text_of_steps(const Remedies& steps) {
  Strings parts;
  for (const Remedy& step : steps) {
    std::string& text = parts.emplace_back(std::visit(ActionText(), step.action));
    if (!step.reason.empty()) text += ", " + step.reason;
  }
  std::string text = join(parts, "; then ");
  if (!steps[0].set_for.empty())
    text += fmt::format(", where the environment of `{}` is set", steps[0].set_for);
  return text;
}

Fix word_fix(const Attempt& attempt) {
  Change change = change_of(attempt.steps);
  Fix fix{.text = text_of_steps(attempt.steps),
          .command = join(shell_lines(attempt.steps, Questions::kAsked), " && "),
          .link_command = change.link_command,
          .verified = attempt.is_verified(),
          .worked = attempt.worked,
          .proof = attempt.proof};
  // The user's own setting would not arrive, so there is none for a machine to apply.
  if (attempt.steps[0].set_for.empty()) fix.env = change.env;
  if (!attempt.moved.empty())
    fix.text += fmt::format("; this also moves {} onto that copy", some_of(attempt.moved));
  if (attempt.obstacle && attempt.cure == Cure::kOtherFault) {
    fix.text += "; that leaves another fault: " + attempt.obstacle->message;
  } else if (attempt.obstacle && attempt.cure != Cure::kFaultStays) {
    fix.text += "; then another fault shows: " + attempt.obstacle->message;
  }
  return fix;
}

std::string line_of(const Fact& fact) {
  if (fact.label.empty()) return fact.text;
  return fmt::format("{:<10} {}", fact.label, fact.text);
}

// The other diagnoses of the cause become evidence.
void add_other_members(const Fault& fault, Strings& evidence) {
  constexpr size_t kMostOthers = 6;
  const Diagnosis& lead = fault.lead();
  std::set<std::string> said = {line_of({"also", lead.message}), line_of({"also", lead.culprit})};
  size_t others = 0;
  for (const Diagnosis& member : fault.members) {
    std::string line = line_of({"also", member.message});
    if (member.code != lead.code) {
      line = line_of({"effect", fmt::format("{} [{}]", member.message, name_of(member.code))});
    } else if (said.contains(line) && member.culprit != lead.culprit) {
      line = line_of({"also", member.culprit});
    }
    if (said.insert(line).second && ++others <= kMostOthers) evidence.push_back(line);
    for (const Fact& fact : member.facts)
      if (fact.outlives_merge && others <= kMostOthers && evidence.size() < 4 * kMostOthers)
        add_unique(evidence, line_of(fact));
  }
  if (others > kMostOthers)
    evidence.push_back(line_of({"also", fmt::format("{} more of this cause", others - kMostOthers)}));
}

}  // namespace

Strings shell_lines(const Remedies& steps, Questions questions) {
  Strings lines;
  for (const Remedy& step : steps)
    if (std::string line = line_of(step, questions); !line.empty()) add_unique(lines, line);
  // The variables come after the tools, which must not run under them.
  Change change = change_of(steps);
  for (const auto& [name, value] : change.env)
    lines.push_back(value ? fmt::format("export {}={}", name, shell_quote(*value)) : "unset " + name);
  if (!change.link_command.empty()) lines.push_back(shell_line(change.link_command));
  return lines;
}

Finding word_finding(const Fault& fault) {
  const Diagnosis& lead = fault.lead();
  Finding finding{std::string(name_of(lead.code)), fault.severity, lead.message, lead.culprit};
  for (const Fact& fact : lead.facts) finding.evidence.push_back(line_of(fact));
  add_other_members(fault, finding.evidence);
  std::set<std::string> dead_ends;
  for (const Attempt& attempt : fault.attempts) {
    // --try-fixes asks for each result.
    if (attempt.proof != Proof::kFailed || attempt.worked) {
      finding.fixes.push_back(word_fix(attempt));
    } else if (attempt.cure == Cure::kNewError && attempt.obstacle &&
               dead_ends.insert(attempt.obstacle->message).second) {
      finding.evidence.push_back(
          line_of({"no cure", fmt::format("if you {}, the next fault is: {}", text_of_steps(attempt.steps),
                                          attempt.obstacle->message)}));
    }
  }
  if (finding.fixes.empty() && !lead.last_resort.empty()) finding.fixes.push_back({.text = lead.last_resort});
  return finding;
}

}  // namespace ldproof
