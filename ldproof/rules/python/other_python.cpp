// A module whose name says that it is for another interpreter.
#include "imports/interpreter.h"
#include "imports/python_layout.h"
#include "rules/remedies.h"

namespace ldproof {

void check_module_tag(const Machine& machine, const FileEvidence& module, Diagnoses& found) {
  if (module.kind != FileEvidence::kOtherPython) return;
  std::string file = machine.files.real_entry(module.path), own = module.python->tag(),
              tag = ModuleName(file).tag;
  if (without_platform(tag) != own) tag = without_platform(tag);
  const Package* owner = machine.packages.environment_owner(file);
  Diagnosis diagnosis{
      Code::kPythonAbiMismatch, Severity::kError,
      fmt::format("`{}` is built for {}, so this {} reports no such module", base_name(file), tag, own),
      file};
  if (!module.is_used) {
    diagnosis.severity = Severity::kNote;
    diagnosis.message += "; nothing in its package imports it";
  }
  diagnosis.causes = {{Cause::kOtherPython, owner ? owner->record : dir_name(file)}};
  diagnosis.add_fact("python", machine.files.realpath(module.python->path));
  diagnosis.add_fact("takes", join(module.python->suffixes, " "));
  diagnosis.offer(
      reinstall_owner(machine, file, "rebuild it with this Python, or run the Python that it was built for"));
  found.push_back(std::move(diagnosis));
}

}  // namespace ldproof
