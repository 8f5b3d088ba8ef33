#include "rules/load/replaced_files.h"

#include <fmt/core.h>

#include "base/path.h"
#include "report/stack.h"

namespace ldproof {
namespace {

Finding finding_for_replaced(const ReplacedFile& file) {
  Library mapped = library_of(file.mapped), successor = library_of(file.successor.value_or(ObjectReport()));
  Finding finding{"file-replaced", Severity::kWarning, "", mapped.path};
  finding.message =
      fmt::format("`{}` was {} after it was loaded", base_name(mapped.path), file.mapped.on_disk);
  finding.evidence.push_back(fmt::format("mapped   {}: {}", mapped.realpath, mapped.mark()));
  if (file.successor)
    finding.evidence.push_back(fmt::format("on disk  {}: {}", successor.realpath, successor.mark()));
  if (file.successor && compare_bytes(mapped, successor) == Likeness::kSame) {
    finding.severity = Severity::kNote;
    finding.message += ", by the same build";
  } else if (!mapped.version.empty() && !successor.version.empty() && mapped.version != successor.version) {
    finding.message += fmt::format(": the process still uses {}, and a new one would get {}", mapped.title(),
                                   successor.version);
  } else {
    finding.message += ": the process still uses the old bytes";
  }
  // A program that unpacks a library, opens it and removes it means to.
  if (!file.successor && mapped.requested_by.empty() && file.mapped.found_by == "path" &&
      any_glob_matches("/tmp /var/tmp /dev/shm", dir_name(mapped.realpath)))
    finding.severity = Severity::kNote;
  finding.fixes.push_back(
      {file.successor ? "restart the process to use the new file; workers that start meanwhile get it at once"
                      : "put the file back before the process or a worker of it is started again"});
  return finding;
}

}  // namespace

std::vector<Finding> judge_replaced_files(const std::vector<ReplacedFile>& files) {
  std::map<std::string, std::vector<const ReplacedFile*>> causes;
  for (const ReplacedFile& file : files)
    causes[file.successor && file.successor->package ? file.successor->package->name
                                                     : dir_name(file.mapped.realpath)]
        .push_back(&file);
  std::vector<Finding> findings;
  for (const auto& [cause, members] : causes) {
    Finding lead = finding_for_replaced(*members[0]);
    Strings names, pids;
    for (const ReplacedFile* file : members) {
      if (Finding other = finding_for_replaced(*file); other.severity > lead.severity)
        lead = std::move(other);
      add_unique(names, base_name(file->mapped.path));
      add_unique(pids, std::to_string(file->pid));
    }
    std::erase(names, base_name(lead.culprit));
    if (!names.empty()) lead.evidence.push_back("with it  " + some_of(names, 6));
    lead.evidence.push_back("in pid   " + some_of(pids, 8));
    findings.push_back(std::move(lead));
  }
  return findings;
}

}  // namespace ldproof
