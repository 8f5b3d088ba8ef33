// The loader passes over a file that it may not read, without a word.
#include "rules/load/unreadable_file.h"

#include <unistd.h>

namespace ldproof {
namespace {

// What shuts the user out: the file, or a folder above it. Empty unless the copy is known to be meant.
std::string closed_entry(const RuleContext& c, const Candidate& tried) {
  std::string path = c.absolute(tried.path);
  if (c.machine.files.is_file(path)) return c.machine.files.real_entry(path);
  // Nobody can tell what a closed folder holds. On a run path it was put there for this file's libraries.
  if (tried.rule != Rule::kRpath && tried.rule != Rule::kRunpath && tried.rule != Rule::kPath) return "";
  if (tried.rule != Rule::kPath && !tried.entry.starts_with('$')) return "";
  while (c.machine.files.status(path).error) path = dir_name(path);
  return c.machine.files.realpath(path);
}

}  // namespace

bool blame_unreadable_copy(RuleContext& c, const Trail& trail, ObjectId requester, const std::string& name,
                           Severity severity, const std::string& outcome) {
  for (const Candidate& tried : trail) {
    std::string closed = tried.verdict == Verdict::kUnreadable ? closed_entry(c, tried) : "";
    if (closed.empty()) continue;
    const FileStatus& status = c.machine.files.status(closed);
    Diagnosis& diagnosis =
        c.add(Code::kLibraryUnreadable, severity,
              fmt::format("`{}` needs `{}` and gets {}, because `{}` cannot be read: permission denied",
                          c.name_of(requester), name, outcome, closed),
              closed);
    diagnosis.causes = {{Cause::kBadFile, closed}};
    diagnosis.add_fact("skipped", fmt::format("{}, through {}", tried.path, c.describe_rule(tried)));
    diagnosis.add_fact("rights", fmt::format("mode {:04o} for owner {} and group {}; ldproof runs as user {}",
                                             status.mode & 07777, status.owner, status.group, geteuid()));
    diagnosis.advise("have its owner make it readable", {"chmod", "a+rX", closed});
    return true;
  }
  return false;
}

void check_unreadable_copies(RuleContext& c, ObjectId id) {
  for (const Need& need : c.process[id].needs) {
    if (need.object == kNoObject || need.reused || !need.trail) continue;
    // The C library is sought along every path, and is meant to come from none of them.
    if (!std::ranges::count(*need.trail, Verdict::kUnreadable, &Candidate::verdict) ||
        c.is_runtime(need.object))
      continue;
    if (!blame_unreadable_copy(c, *need.trail, id, need.name, Severity::kWarning,
                               "`" + c.path_of(need.object) + "`"))
      continue;
    c.found.back().explains = {{Cause::kWrongProvider, c.process[need.object].realpath},
                               {Cause::kBadFile, c.process[need.object].realpath}};
  }
}

}  // namespace ldproof
