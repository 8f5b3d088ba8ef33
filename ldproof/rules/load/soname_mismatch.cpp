// A link passes one major version off as another.
#include "rules/library_search.h"
#include "rules/remedies.h"

namespace ldproof {

void check_soname(RuleContext& c, ObjectId id) {
  const Object& object = c.process[id];
  if (object.requester == kNoObject) return;
  LibraryName asked(object.requested_as), real(object.elf->soname());
  if (asked.stem != real.stem || asked.major().empty() || real.major().empty() ||
      asked.major() == real.major())
    return;
  std::string link = c.path_of(id);
  // A distribution ships such a link where it knows that the two majors are compatible.
  if (c.machine.files.link_target(link) && !c.machine.packages.entry_claims(link).empty()) return;
  Diagnosis& diagnosis = c.add(
      Code::kSonameMismatch, Severity::kWarning,
      fmt::format("`{}` is really `{}`, another major version", base_name(link), object.elf->soname()), link);
  diagnosis.causes = {{Cause::kPassedOff, object.realpath}};
  diagnosis.explains = {{Cause::kBadFile, object.realpath}, {Cause::kWrongProvider, object.realpath}};
  diagnosis.facts = {{"file", c.describe(object.realpath)}, {"wanted by", c.describe(object.requester)}};
  for (const std::string& copy : libraries_named(c, object.requester, asked.stem))
    if (base_name(copy) == base_name(link) && could_serve(c, copy) &&
        c.machine.system.elf(copy)->soname() == base_name(link) && diagnosis.remedies.empty()) {
      diagnosis.add_fact("exists", c.describe(copy));
      diagnosis.offer(object.found.rule == Rule::kLibraryPath
                          ? remove_from_library_path(c, object.found.entry)
                          : prepend_to_library_path(c, dir_name(copy)));
    }
  diagnosis.advise(fmt::format("remove `{}`, and install the real `{}` or a build of `{}` for `{}`", link,
                               base_name(link), c.name_of(object.requester), object.elf->soname()));
}

}  // namespace ldproof
