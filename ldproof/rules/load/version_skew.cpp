// A library is older than what its user was compiled against, or one family is mixed from two releases.
#include "rules/remedies.h"

namespace ldproof {
namespace {

Diagnosis& add_skew(RuleContext& c, ObjectId odd, std::string_view component, std::string message) {
  const Object& object = c.process[odd];
  Diagnosis& diagnosis = c.add(Code::kVersionSkew, Severity::kWarning, std::move(message), c.path_of(odd));
  diagnosis.causes = {{Cause::kSkew, std::string(component), dir_name(object.realpath)}};
  diagnosis.symptom_of = {{Cause::kWrongProvider, object.realpath}};
  diagnosis.facts = {
      {"selected", fmt::format("{}, through {}", c.describe(odd), c.describe_rule(object.found))}};
  if (object.found.rule == Rule::kLibraryPath) {
    diagnosis.causes.push_back({Cause::kPathEntry, object.found.entry});
    diagnosis.offer(remove_from_library_path(c, object.found.entry));
  }
  return diagnosis;
}

void check_against_headers(RuleContext& c, ObjectId consumer,
                           const std::map<std::string_view, ObjectId>& providers) {
  // Reading what a file was compiled against means scanning it, so only users of such a library are asked.
  const auto& needs = c.process[consumer].needs;
  if (std::ranges::none_of(needs, [&](const Need& need) {
        return need.object != kNoObject &&
               c.machine.components.has_trait(c.process[need.object].lookup_path, kNeedsNoOlderMinor);
      }))
    return;
  for (const CompiledAgainst& built :
       c.machine.components.compiled_against(c.process[consumer].lookup_path)) {
    auto provider = providers.find(built.name);
    if (provider == providers.end() || built.is_lower_bound) continue;
    const std::string& loaded =
        c.machine.components.identify(c.process[provider->second].lookup_path)->version;
    if (loaded.empty() || compare_versions(version_prefix(loaded, 2), version_prefix(built.version, 2)) >= 0)
      continue;
    Diagnosis& diagnosis = add_skew(c, provider->second, built.name,
                                    fmt::format("`{}` was compiled against {} {}, and runs on the older {}",
                                                c.name_of(consumer), built.name, built.version, loaded));
    diagnosis.add_fact("compiled", fmt::format("{}: {}", c.describe(consumer), built.evidence));
    if (add_broken_pins(c, diagnosis, consumer, {provider->second}).empty())
      diagnosis.advise(fmt::format("use {} {} or later", built.name, built.version));
  }
}

// Versions decide where both are known. Otherwise the only evidence is that one file came with another
// build of the second.
bool is_from_another_release(const RuleContext& c, ObjectId a, ObjectId b) {
  const Object &first = c.process[a], &second = c.process[b];
  const Package *x = c.package_of(a), *y = c.package_of(b);
  if (x && x == y) return false;
  const std::string &p = c.machine.components.identify(first.lookup_path)->version,
                    &q = c.machine.components.identify(second.lookup_path)->version;
  size_t parts = std::min({split(p, ".").size(), split(q, ".").size(), size_t{3}});
  if (!p.empty() && !q.empty()) return version_prefix(p, parts) != version_prefix(q, parts);
  auto has_other_twin = [&](const Object& home, const Object& guest) {
    std::string twin = join_path(dir_name(home.realpath), guest.elf->soname());
    return c.machine.system.elf(twin) && !c.is_same_build(twin, guest.lookup_path);
  };
  return has_other_twin(first, second) || has_other_twin(second, first);
}

void check_family(RuleContext& c, std::string_view family, const std::vector<ObjectId>& members) {
  if (members.size() < 2 || std::ranges::none_of(members, [&](ObjectId id) { return c.is_judged(id); }))
    return;
  // The odd one is in the minority or, between two, the later.
  auto differences = [&](ObjectId id) {
    return std::ranges::count_if(
        members, [&](ObjectId other) { return other != id && is_from_another_release(c, id, other); });
  };
  ObjectId odd = *std::max_element(members.rbegin(), members.rend(),
                                   [&](ObjectId a, ObjectId b) { return differences(a) < differences(b); });
  auto usual = std::ranges::find_if(
      members, [&](ObjectId other) { return other != odd && is_from_another_release(c, odd, other); });
  if (usual == members.end()) return;
  auto version = [&](ObjectId id) {
    const std::string& known = c.machine.components.identify(c.process[id].lookup_path)->version;
    return known.empty() ? "from " + dir_name(c.process[id].realpath) : known;
  };
  Diagnosis& diagnosis =
      add_skew(c, odd, family,
               fmt::format("{} is mixed from two releases: `{}` is {} and `{}` is {}", family, c.name_of(odd),
                           version(odd), c.name_of(*usual), version(*usual)));
  diagnosis.add_fact("beside", c.describe(*usual));
  diagnosis.symptom_of.push_back({Cause::kWrongProvider, c.process[*usual].realpath});
  std::string home = dir_name(c.process[*usual].realpath);
  if (home != dir_name(c.process[odd].realpath) && c.machine.files.is_file(join_path(home, c.name_of(odd))))
    diagnosis.offer(prepend_to_library_path(c, home));
  diagnosis.offer(reinstall_owner(c.machine, c.process[*usual].lookup_path,
                                  fmt::format("take all of {}'s files from one release", family)));
}

}  // namespace

void check_version_skew(RuleContext& c) {
  std::vector<ObjectId> present = c.present_objects();
  std::map<std::string_view, ObjectId> providers;
  std::map<std::pair<std::string_view, std::string>, std::vector<ObjectId>> families;
  for (ObjectId id : present) {
    const ComponentRule* rule = c.machine.components.rule(c.process[id].lookup_path);
    if (rule && (rule->traits & kNeedsNoOlderMinor)) providers.emplace(rule->name, id);
    // Two majors are two families, which is how one process can use both.
    if (rule && !rule->family.empty())
      families[{rule->family, std::string(LibraryName(c.process[id].elf->soname()).major())}].push_back(id);
  }
  for (ObjectId id : present)
    if (!providers.empty() && c.is_judged(id)) check_against_headers(c, id, providers);
  for (const auto& [family, members] : families) check_family(c, family.first, members);
}

}  // namespace ldproof
