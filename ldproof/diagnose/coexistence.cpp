// Libraries that each load, and do not go together: version-skew and duplicate-runtime.
#include "diagnose/remedies.h"

namespace ldproof {
namespace {

std::vector<ObjectId> present_objects(const Case& c) {
  std::vector<ObjectId> present = c.process.load_order();
  std::erase_if(present,
                [&](ObjectId id) { return !c.process[id].elf || c.process[id].state != Object::kLoaded; });
  return present;
}

bool is_judged(const Case& c, ObjectId id) { return c.process[id].load >= c.situation.first_judged_load; }

std::string leading_parts(const std::string& version, size_t count) {
  auto parts = split(version, ".");
  parts.resize(std::min(parts.size(), count));
  return join({parts.begin(), parts.end()}, ".");
}

Diagnosis& add_skew(Case& c, ObjectId odd, std::string message) {
  const Object& object = c.process[odd];
  Diagnosis& diagnosis = c.add("version-skew", Severity::kWarning, std::move(message), c.path_of(odd));
  diagnosis.causes = {"skew " + dir_name(object.realpath)};
  diagnosis.symptom_of = {provider_key(object.realpath)};
  diagnosis.finding.evidence = {
      labelled("selected", fmt::format("{}, through {}", c.describe(odd), c.describe_rule(object.found)))};
  if (object.found.rule == Rule::kLibraryPath)
    diagnosis.remedies.push_back(remove_from_library_path(c, object.found.entry));
  return diagnosis;
}

void check_against_headers(Case& c, ObjectId consumer,
                           const std::map<std::string_view, ObjectId>& providers) {
  // Reading what a file was compiled against means scanning it, so only users of such a library are asked.
  const auto& needs = c.process[consumer].needs;
  if (std::none_of(needs.begin(), needs.end(), [&](const Need& need) {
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
    if (loaded.empty() || compare_versions(leading_parts(loaded, 2), leading_parts(built.version, 2)) >= 0)
      continue;
    Diagnosis& diagnosis = add_skew(c, provider->second,
                                    fmt::format("`{}` was compiled against {} {}, and runs on the older {}",
                                                c.name_of(consumer), built.name, built.version, loaded));
    diagnosis.finding.evidence.push_back(
        labelled("compiled", fmt::format("{}: {}", c.describe(consumer), built.evidence)));
    if (add_broken_pins(c, diagnosis, consumer, {provider->second}).empty())
      diagnosis.remedies.push_back(advice(fmt::format("use {} {} or later", built.name, built.version)));
  }
}

// Versions decide where both are known. Otherwise the only evidence is that one file came with another
// build of the second.
bool is_from_another_release(const Case& c, ObjectId a, ObjectId b) {
  const Object &first = c.process[a], &second = c.process[b];
  const Package *x = c.package_of(a), *y = c.package_of(b);
  if (x && x == y) return false;
  const std::string &p = c.machine.components.identify(first.lookup_path)->version,
                    &q = c.machine.components.identify(second.lookup_path)->version;
  size_t parts = std::min({split(p, ".").size(), split(q, ".").size(), size_t{3}});
  if (!p.empty() && !q.empty()) return leading_parts(p, parts) != leading_parts(q, parts);
  auto has_other_twin = [&](const Object& home, const Object& guest) {
    std::string twin = join_path(dir_name(home.realpath), guest.elf->soname());
    return c.machine.system.elf(twin) && !c.is_same_build(twin, guest.lookup_path);
  };
  return has_other_twin(first, second) || has_other_twin(second, first);
}

void check_family(Case& c, std::string_view family, const std::vector<ObjectId>& members) {
  if (members.size() < 2 ||
      std::none_of(members.begin(), members.end(), [&](ObjectId id) { return is_judged(c, id); }))
    return;
  // The odd one is in the minority or, between two, the later.
  auto differences = [&](ObjectId id) {
    return std::count_if(members.begin(), members.end(), [&](ObjectId other) {
      return other != id && is_from_another_release(c, id, other);
    });
  };
  ObjectId odd = *std::max_element(members.rbegin(), members.rend(),
                                   [&](ObjectId a, ObjectId b) { return differences(a) < differences(b); });
  auto usual = std::find_if(members.begin(), members.end(), [&](ObjectId other) {
    return other != odd && is_from_another_release(c, odd, other);
  });
  if (usual == members.end()) return;
  auto version = [&](ObjectId id) {
    const std::string& known = c.machine.components.identify(c.process[id].lookup_path)->version;
    return known.empty() ? "from " + dir_name(c.process[id].realpath) : known;
  };
  Diagnosis& diagnosis =
      add_skew(c, odd,
               fmt::format("{} is mixed from two releases: `{}` is {} and `{}` is {}", family, c.name_of(odd),
                           version(odd), c.name_of(*usual), version(*usual)));
  diagnosis.finding.evidence.push_back(labelled("beside", c.describe(*usual)));
  diagnosis.symptom_of.push_back(provider_key(c.process[*usual].realpath));
  std::string home = dir_name(c.process[*usual].realpath);
  if (home != dir_name(c.process[odd].realpath) && c.machine.files.is_file(join_path(home, c.name_of(odd))))
    diagnosis.remedies.push_back(add_to_library_path(c, home, Place::kFirst));
  diagnosis.remedies.push_back(
      reinstall_owner(c.machine, c.process[*usual].lookup_path)
          .value_or(advice(fmt::format("take all of {}'s files from one release", family))));
}

struct Runtime {
  ObjectId id;
  bool refuses_company;  // LLVM's and Intel's OpenMP abort when they meet another of their kind
  std::vector<ObjectId> users;
};

// A second copy to which nothing binds is never initialised, and harms nobody.
std::vector<Runtime> runtimes_in_use(const Case& c, const std::vector<ObjectId>& present,
                                     std::string_view marker, std::string_view prefixes) {
  std::vector<Runtime> runtimes;
  for (ObjectId id : present)
    if (c.process[id].elf->symbols().find(marker))
      runtimes.push_back({id, c.process[id].elf->symbols().find("__kmpc_fork_call").has_value()});
  if (runtimes.size() < 2) return {};
  for (ObjectId user : present) {
    const Object& object = c.process[user];
    if (!object.bindings || std::any_of(runtimes.begin(), runtimes.end(),
                                        [&](const Runtime& runtime) { return runtime.id == user; }))
      continue;
    for (const Binding& binding : *object.bindings)
      for (Runtime& runtime : runtimes)
        if (binding.definer == runtime.id &&
            any_glob_matches(prefixes, object.elf->symbols()[binding.symbol].name))
          add_unique(runtime.users, user);
  }
  std::erase_if(runtimes, [](const Runtime& runtime) { return runtime.users.empty(); });
  return runtimes;
}

void report_runtimes(Case& c, std::string_view kind, const Runtime& first, const Runtime& later,
                     Severity severity, std::string_view consequence) {
  if (!is_judged(c, later.id) && !is_judged(c, later.users.back())) return;
  Diagnosis& diagnosis = c.add("duplicate-runtime", severity,
                               fmt::format("two {} runtimes are in use, `{}` and `{}`; {}", kind,
                                           base_name(c.process[first.id].realpath),
                                           base_name(c.process[later.id].realpath), consequence),
                               c.path_of(later.id));
  diagnosis.causes = {fmt::format("two of {}", kind)};
  diagnosis.explains = {provider_key(c.process[first.id].realpath),
                        provider_key(c.process[later.id].realpath)};
  for (const Runtime* runtime : {&first, &later}) {
    Strings users;
    for (ObjectId user : runtime->users) users.push_back("`" + c.name_of(user) + "`");
    diagnosis.finding.evidence.push_back(
        labelled(runtime == &first ? "first" : "later",
                 fmt::format("{}, for {}", c.describe(runtime->id), some_of(users))));
  }
  // LLVM's and Intel's runtimes also implement GNU's interface, but not the other way round.
  for (const Runtime* runtime : {&later, &first})
    if (runtime->refuses_company && diagnosis.remedies.empty())
      diagnosis.remedies.push_back(
          preload(c, c.process[runtime->id].realpath, "so that all users bind to that one"));
  diagnosis.remedies.push_back(advice(
      fmt::format("rebuild `{}` against {}", c.name_of(first.users[0]), c.process[later.id].realpath)));
}

}  // namespace

void check_version_skew(Case& c) {
  std::vector<ObjectId> present = present_objects(c);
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
    if (!providers.empty() && is_judged(c, id)) check_against_headers(c, id, providers);
  for (const auto& [family, members] : families) check_family(c, family.first, members);
}

void check_duplicate_runtimes(Case& c) {
  std::vector<ObjectId> present = present_objects(c);
  std::vector<Runtime> openmp = runtimes_in_use(c, present, "omp_get_num_threads", "__kmpc_* GOMP_* omp_*");
  for (size_t later = 1; later < openmp.size(); ++later) {
    for (size_t first = 0; first < later; ++first) {
      int strict = openmp[first].refuses_company + openmp[later].refuses_company;
      Severity severity = !strict                                       ? Severity::kNote
                          : strict == 2 && c.situation.command_failed() ? Severity::kError
                                                                        : Severity::kWarning;
      report_runtimes(c, "OpenMP", openmp[first], openmp[later], severity,
                      strict == 2 ? "the second to start aborts with \"OMP: Error #15\""
                                  : "each keeps a thread pool and a thread count of its own");
    }
  }
  std::vector<Runtime> mpi = runtimes_in_use(c, present, "PMPI_Init", "MPI_* PMPI_*");
  // Wrappers and language bindings export the names too, and pass the calls on.
  if (mpi.size() > 1 && !has(c.process.closure_of(mpi[0].id), mpi[1].id) &&
      !has(c.process.closure_of(mpi[1].id), mpi[0].id))
    report_runtimes(c, "MPI", mpi[0], mpi[1], Severity::kWarning, "MPI_Init starts only one of them");
}

}  // namespace ldproof
