// A binary that was built with NumPy 1's headers, in a Python that has NumPy 2.
#include "imports/import_path.h"
#include "rules/broken_import.h"
#include "rules/misfit/misfit.h"

namespace ldproof {
namespace {

// The extension of the NumPy 2 that the process has or would import; empty if there is none.
std::string numpy_2_of(const RuleContext& c) {
  if (c.evidence.observed) {
    for (ObjectId id : c.present_objects())
      if (glob_matches("*/numpy/_core/_multiarray_umath.*", c.process[id].lookup_path))
        return c.process[id].lookup_path;
    return "";
  }
  if (!c.process[0].elf->is_program()) return "";
  return import_path_at(c.machine.system, c.process[0].lookup_path, c.process.launch().environment)
      .numpy_2_extension(c.machine.files);
}

Severity severity_of_old_build(const RuleContext& c, ObjectId id) {
  if (!c.evidence.observed) return c.evidence.numpy_misfit;
  for (const char* words : {"multiarray failed to import", "umath failed to import", "_ARRAY_API not found",
                            "numpy.dtype size changed", "Numpy is not available", "compiled using NumPy 1"})
    if (ended_with_words(c.evidence, words)) return Severity::kError;
  if (c.evidence.command_failed() && is_last_load(c.process, c.process.loads()[c.process[id].load]) &&
      !c.evidence.was_heard)
    return Severity::kError;
  return Severity::kWarning;
}

void offer_numpy_remedies(const RuleContext& c, Diagnosis& diagnosis, ObjectId id, const Package* numpy) {
  const Package* owner = c.package_of(id);
  Remedy older = advice("install `numpy<2`");
  if (numpy)
    older = package_remedy(c.machine, "go back to NumPy 1", *numpy, InstallerCall::kInstall, {"numpy<2"});
  Remedy newer =
      advice(fmt::format("rebuild `{}` with NumPy 2's headers; such a build runs under both", c.name_of(id)));
  if (owner && was_built_from_source(c.machine.files, *owner)) {
    newer = package_remedy(c.machine, fmt::format("rebuild {} with NumPy 2's headers", owner->name), *owner,
                           InstallerCall::kBuildFromSource);
  } else if (owner && numpy) {
    newer = keep_and_refit(c.machine, *owner, Move::kUp, *numpy);
  }
  if (owner && is_torch_package(*owner)) std::swap(newer, older);
  diagnosis.offer(std::move(newer));
  diagnosis.offer(std::move(older));
}

}  // namespace

void check_numpy_abi(RuleContext& c) {
  std::optional<std::string> extension;
  for (ObjectId id : c.judged_objects()) {
    const Object& object = c.process[id];
    if (!object.load || object.is_unobserved || c.machine.components.numpy_abi(object.lookup_path) != 1)
      continue;
    if (!extension) extension = numpy_2_of(c);
    if (extension->empty()) return;
    const Package *owner = c.package_of(id), *numpy = c.machine.packages.environment_owner(*extension);
    const Load& load = c.process.loads()[object.load];
    Diagnosis& diagnosis =
        c.add(Code::kNumpyAbiMismatch, severity_of_old_build(c, id),
              fmt::format("`{}` was compiled with NumPy 1's headers, and NumPy 2 refuses such a binary",
                          c.name_of(id)),
              c.path_of(id));
    diagnosis.headline =
        fmt::format("{} was built for NumPy 1; this environment has {}",
                    owner ? owner->label() : "`" + c.name_of(id) + "`", numpy ? numpy->label() : "NumPy 2");
    diagnosis.causes = {{Cause::kOldNumpy, c.owner_of(id)}};
    bool was_imported = c.evidence.was_heard && !ended_with_words(c.evidence, "failed to import") &&
                        !ended_with_words(c.evidence, "size changed");
    if (!was_imported)
      diagnosis.breaks = import_that_needs(c.machine, c.process[load.root.object].lookup_path);
    diagnosis.add_fact("file", c.describe(id));
    offer_numpy_remedies(c, diagnosis, id, numpy);
  }
}

}  // namespace ldproof
