// Fixes that several rules offer. One with a Change is tried in the model, and dropped if the fault stays.
#pragma once

#include "rules/context.h"

namespace ldproof {

inline Remedy advice(std::string text, std::string command = "") {
  return {{std::move(text), std::move(command)}};
}

enum class Place { kFirst, kLast };
Remedy add_to_library_path(const Case& c, const std::string& folder, Place place);
// Drops one entry, not the variable.
Remedy remove_from_library_path(const Case& c, const std::string& entry);
Remedy preload(const Case& c, const std::string& path, const std::string& purpose);
Remedy stop_preloading(const Case& c, const std::string& name);
// Edits the file, so it is only for one that no package owns.
std::optional<Remedy> add_run_path(const Case& c, ObjectId id, const std::string& folder);

// A line for the manager of the environment that holds `near`: pip, uv, conda and its kin, apt or dnf.
std::string install_command(const Machine& machine, const Package& near, const Strings& specifications,
                            const Strings& options = {});
std::string reinstall_command(const Machine& machine, const Package& package);
std::string uninstall_command(const Machine& machine, const Package& package);
std::optional<Remedy> reinstall_owner(const Machine& machine, const std::string& path);

// For a requester that was built for another release of what it uses: adds each broken pin on one of
// `providers` (all of them when empty) as evidence, and the ways to mend it. Returns the pins.
std::vector<BrokenPin> add_broken_pins(const Case& c, Diagnosis& diagnosis, ObjectId requester,
                                       const std::vector<ObjectId>& providers);
void add_rebuild_advice(const Case& c, Diagnosis& diagnosis, ObjectId requester, ObjectId provider,
                        const std::string& flags = "");

}  // namespace ldproof
