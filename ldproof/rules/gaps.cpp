// What could not be judged is said, so that it is never taken for fine.
#include <fmt/core.h>

#include "base/path.h"
#include "findings/evidence.h"
#include "findings/process_evidence.h"

namespace ldproof {
namespace {

Diagnosis diagnose_gap(const Gap& gap) {
  Diagnosis note{Code::kNotChecked, Severity::kNote, "", gap.file};
  note.subjects = {{Subject::kTopic, gap.detail, std::to_string(gap.kind)}};
  switch (gap.kind) {
    case Gap::kCaveat: note.message = gap.detail; break;
    case Gap::kUpwardLink:
      note.message = fmt::format("`{}` leads to a folder above, and was not followed", gap.file);
      break;
    case Gap::kNoFiles:
      note.severity = Severity::kWarning;
      note.message =
          fmt::format("there is no Linux program or library in {}, so nothing was checked", gap.detail);
      note.advise("name the folder that holds them; an archive or an image must be unpacked first");
      break;
    case Gap::kLink: note.message = "the link was not checked: " + gap.detail; break;
    case Gap::kBorrowedVariable:
      note.message = fmt::format(
          "the verdict rests on this machine's {0}, which the image may not have; `--env {0}` "
          "judges without it, and `--env {0}=VALUE` with the image's own",
          gap.detail);
      break;
    case Gap::kOtherJobs:
      note.message = fmt::format("left out {} of an earlier run or another job; {}",
                                 counted(gap.count, "rank"), gap.detail);
      break;
    case Gap::kOtherUsers:
      note.message = counted(gap.count, "process", "processes") + " of other users could not be read";
      note.advise("run ldproof as root, with CAP_SYS_PTRACE");
      break;
    case Gap::kSearchCutShort:
      note.message = fmt::format("the search for other copies stopped after {}; --search DIR has no limit",
                                 counted(gap.count, "folder"));
      break;
  }
  return note;
}

}  // namespace

void note_gaps(Evidence& evidence, const Policy&) {
  for (const Gap& gap : evidence.gaps) evidence.diagnoses.push_back(diagnose_gap(gap));
  if (evidence.report.was_saved) return;
  Strings unread;
  for (const ProcessReport& process : evidence.report.processes)
    for (const ObjectReport& object : process.objects)
      if (!object.unread_database.empty() && add_unique(unread, object.unread_database))
        evidence.diagnoses.push_back(
            diagnose_gap({Gap::kCaveat, "", "some owners are unknown, because " + object.unread_database}));
}

void note_file_without_loader(const Machine& machine, const FileEvidence& file, Diagnoses& found) {
  if (file.kind != FileEvidence::kWithoutLoader) return;
  std::string cpu = architecture_name(machine.system.elf(file.path)->architecture());
  found.push_back({.severity = Severity::kNote,
                   .message = fmt::format("`{}` is built for {}, for which there is no loader here",
                                          base_name(file.path), cpu),
                   .culprit = file.path,
                   .causes = {{Cause::kUnchecked, cpu}}});
}

}  // namespace ldproof
