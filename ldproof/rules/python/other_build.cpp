// A package ships one build for each torch, CUDA or FFmpeg, and all but one are meant to fail here.
#include "rules/context.h"

namespace ldproof {

void note_other_build(RuleContext& c, const Load& load) {
  const Failure& failure = load.failures[0];
  ObjectId build = load.root.object == kNoObject ? failure.requester : load.root.object;
  Code code = step_of(failure.kind) == 0 ? Code::kLibraryMissing : Code::kSymbolMissing;
  Diagnosis& note = c.add(
      code, Severity::kNote,
      fmt::format("`{}` does not load here; it is one of several builds, of which `{}` fits best",
                  c.name_of(build), relative_path(c.evidence.better_alternative, dir_name(c.path_of(build)))),
      c.path_of(build));
  note.causes = {{Cause::kOptionalPart, c.evidence.better_alternative}};
  note.add_fact("loader", loader_message(c.process, failure));
}

}  // namespace ldproof
