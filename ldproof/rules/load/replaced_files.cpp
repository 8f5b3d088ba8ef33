// A running process uses a file that is no longer on the disk.

#include <fmt/core.h>

#include "base/path.h"
#include "findings/evidence.h"

namespace ldproof {
namespace {

Diagnosis diagnose_replaced(const ReplacedFile& file) {
  Library mapped = library_of(file.mapped), successor = library_of(file.successor.value_or(ObjectReport()));
  Diagnosis diagnosis{Code::kFileReplaced, Severity::kWarning, "", mapped.path};
  diagnosis.message =
      fmt::format("`{}` was {} after it was loaded", base_name(mapped.path), file.mapped.on_disk);
  diagnosis.add_fact("mapped", fmt::format("{}: {}", mapped.realpath, mapped.mark()));
  if (file.successor)
    diagnosis.add_fact("on disk", fmt::format("{}: {}", successor.realpath, successor.mark()));
  if (file.successor && compare_bytes(mapped, successor) == Likeness::kSame) {
    diagnosis.severity = Severity::kNote;
    diagnosis.message += ", by the same build";
  } else if (!mapped.version.empty() && !successor.version.empty() && mapped.version != successor.version) {
    diagnosis.message += fmt::format(": the process still uses {}, and a new one would get {}",
                                     mapped.title(), successor.version);
  } else {
    diagnosis.message += ": the process still uses the old bytes";
  }
  // A program that unpacks a library, opens it and removes it means to.
  if (!file.successor && mapped.requested_by.empty() && file.mapped.found_by == "path" &&
      any_glob_matches("/tmp /var/tmp /dev/shm", dir_name(mapped.realpath)))
    diagnosis.severity = Severity::kNote;
  diagnosis.advise(
      file.successor ? "restart the process to use the new file; workers that start meanwhile get it at once"
                     : "put the file back before the process or a worker of it is started again");
  return diagnosis;
}

}  // namespace

// One finding for each package that was changed or, without one, each folder.
void judge_replaced_files(Evidence& evidence, const Policy&) {
  std::map<std::string, std::vector<const ReplacedFile*>> causes;
  for (const ReplacedFile& file : evidence.replaced_files)
    causes[file.successor && file.successor->package ? file.successor->package->name
                                                     : dir_name(file.mapped.realpath)]
        .push_back(&file);

  for (const auto& [cause, members] : causes) {
    Diagnosis lead = diagnose_replaced(*members[0]);
    Strings names, pids;
    for (const ReplacedFile* file : members) {
      if (Diagnosis other = diagnose_replaced(*file); other.severity > lead.severity) lead = std::move(other);
      add_unique(names, base_name(file->mapped.path));
      add_unique(pids, std::to_string(file->pid));
    }
    std::erase(names, base_name(lead.culprit));
    if (!names.empty()) lead.add_fact("with it", some_of(names, 6));
    lead.add_fact("in pid", some_of(pids, 8));
    evidence.diagnoses.push_back(std::move(lead));
  }
}

}  // namespace ldproof
