// Fixes that several rules offer.
#pragma once

#include "rules/context.h"

namespace ldproof {

Remedy append_to_library_path(const RuleContext& c, const std::string& folder);
Remedy prepend_to_library_path(const RuleContext& c, const std::string& folder);
// Drops one entry, not the variable.
Remedy remove_from_library_path(const RuleContext& c, const std::string& entry);
Remedy preload(const RuleContext& c, const std::string& path, const std::string& purpose);
Remedy stop_preloading(const RuleContext& c, const std::string& name);
// Edits the file, so it is only for one that no package owns.
std::optional<Remedy> add_run_path(const RuleContext& c, ObjectId id, const std::string& folder);

Remedy package_remedy(const Machine& machine, std::string goal, const Package& package,
                      InstallerCall::Verb verb, Strings specifications = {});
// `otherwise` is the advice for a file that has no package.
Remedy reinstall_owner(const Machine& machine, const std::string& path, std::string otherwise);

// For a requester that was built for another release of what it uses: adds each broken pin on one of
// `providers` (all of them when empty) as evidence, and the ways to mend it. Returns the pins.
std::vector<BrokenPin> add_broken_pins(const RuleContext& c, Diagnosis& diagnosis, ObjectId requester,
                                       const std::vector<ObjectId>& providers);
void add_rebuild_advice(const RuleContext& c, Diagnosis& diagnosis, ObjectId requester, ObjectId provider,
                        const std::string& flags = "");

}  // namespace ldproof
