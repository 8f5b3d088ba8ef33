// The toolkit's link-time stand-in was loaded in place of the driver's library.
#include "rules/library_search.h"
#include "rules/remedies.h"

namespace ldproof {

void check_stub(RuleContext& c, ObjectId id) {
  const Object& object = c.process[id];
  if (object.requester == kNoObject || !c.machine.components.is_stub(object.lookup_path)) return;
  bool ran_on = c.evidence.command_status == 0;
  Diagnosis& diagnosis =
      c.add(Code::kStubLibrary, ran_on ? Severity::kWarning : Severity::kError,
            fmt::format("`{}` is the toolkit's link-time stub, in which every call fails", c.name_of(id)),
            c.path_of(id));
  diagnosis.causes = {{Cause::kStubs, dir_name(object.realpath)}};
  diagnosis.explains = {{Cause::kBadFile, object.realpath}, {Cause::kWrongProvider, object.realpath}};
  diagnosis.facts = {
      {"selected", fmt::format("{}, through {}", object.realpath,
                               object.is_preload ? "LD_PRELOAD" : c.describe_rule(object.found))},
      {"wanted by", c.describe(object.requester)}};
  bool has_driver = false;
  for (const Candidate& other : c.process.all_candidates(object.requester, object.requested_as))
    if (other.verdict == Verdict::kChosen && could_serve(c, c.absolute(other.path)) &&
        !std::exchange(has_driver, true))
      diagnosis.add_fact("shadowed", c.describe(c.absolute(other.path)));
  if (!has_driver)
    diagnosis.advise(
        "install the NVIDIA driver, or start the container with GPU access: there is no real one on "
        "the search path");
  if (object.is_preload) {
    diagnosis.offer(stop_preloading(c, object.requested_as));
  } else if (object.found.rule == Rule::kLibraryPath) {
    diagnosis.offer(remove_from_library_path(c, object.found.entry));
    // Without a driver the model cannot tell that the program would be any better off.
    diagnosis.remedies.back().can_be_tried = has_driver;
  } else {
    diagnosis.advise(fmt::format("take `{}` out of {}; give the stubs folder to the linker with -L only",
                                 object.found.entry, c.describe_rule(object.found)));
  }
}

}  // namespace ldproof
