// The toolkit's link-time stand-in was loaded in place of the driver's library.
#include "rules/load/stub_library.h"

#include "rules/library_search.h"
#include "rules/remedies.h"

namespace ldproof {

void add_stub(RuleContext& c, Severity severity, ObjectId requester, const std::string& name,
              const Candidate& found) {
  std::string path = c.absolute(found.path), real = c.machine.files.realpath(path);
  bool is_preload = found.rule == Rule::kPreload;
  Diagnosis& diagnosis =
      c.add(Code::kStubLibrary, severity,
            fmt::format("`{}` is the toolkit's link-time stub, in which every call fails", base_name(path)),
            c.machine.files.real_entry(path));
  diagnosis.causes = {{Cause::kStubs, dir_name(real)}};
  diagnosis.explains = {{Cause::kBadFile, real}, {Cause::kWrongProvider, real}};
  diagnosis.facts = {
      {"selected", fmt::format("{}, through {}", real, is_preload ? "LD_PRELOAD" : c.describe_rule(found))},
      {"wanted by", c.describe(requester)}};
  bool has_driver = false;
  for (const Candidate& other : c.process.all_candidates(requester, name))
    if (other.verdict == Verdict::kChosen && could_serve(c, c.absolute(other.path)) &&
        !std::exchange(has_driver, true))
      diagnosis.add_fact("shadowed", c.describe(c.absolute(other.path)));
  if (!has_driver)
    diagnosis.advise(
        "install the NVIDIA driver, or start the container with GPU access: there is no real one on "
        "the search path");
  if (is_preload) {
    diagnosis.offer(stop_preloading(c, name));
  } else if (found.rule == Rule::kLibraryPath) {
    diagnosis.offer(remove_from_library_path(c, found.entry));
    // Without a driver the model cannot tell that the program would be any better off.
    diagnosis.remedies.back().can_be_tried = has_driver;
  } else {
    diagnosis.advise(fmt::format("take `{}` out of {}; give the stubs folder to the linker with -L only",
                                 found.entry, c.describe_rule(found)));
  }
}

void check_stub(RuleContext& c, ObjectId id) {
  const Object& object = c.process[id];
  if (object.requester == kNoObject || !c.machine.components.is_stub(object.lookup_path)) return;
  Candidate found = object.found;
  found.path = object.lookup_path;
  if (object.is_preload) found.rule = Rule::kPreload;
  add_stub(c, c.evidence.command_status == 0 ? Severity::kWarning : Severity::kError, object.requester,
           object.requested_as, found);
}

}  // namespace ldproof
