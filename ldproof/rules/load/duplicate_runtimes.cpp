// Two OpenMP or MPI runtimes in one process.
#include "rules/remedies.h"

namespace ldproof {
namespace {

struct Runtime {
  ObjectId id;
  bool refuses_company;  // LLVM's and Intel's OpenMP abort when they meet another of their kind
  std::vector<ObjectId> users;
};

// A second copy to which nothing binds is never initialised, and harms nobody.
std::vector<Runtime> runtimes_in_use(const RuleContext& c, const std::vector<ObjectId>& present,
                                     std::string_view marker, std::string_view prefixes) {
  std::vector<Runtime> runtimes;
  for (ObjectId id : present)
    if (c.process[id].elf->symbols().find(marker))
      runtimes.push_back({id, c.process[id].elf->symbols().find("__kmpc_fork_call").has_value()});
  if (runtimes.size() < 2) return {};
  for (ObjectId user : present) {
    const Object& object = c.process[user];
    if (!object.bindings ||
        std::ranges::any_of(runtimes, [&](const Runtime& runtime) { return runtime.id == user; }))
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

void report_runtimes(RuleContext& c, std::string_view kind, const Runtime& first, const Runtime& later,
                     Severity severity, std::string_view consequence) {
  if (!c.is_judged(later.id) && !c.is_judged(later.users.back())) return;
  Diagnosis& diagnosis = c.add(Code::kDuplicateRuntime, severity,
                               fmt::format("two {} runtimes are in use, `{}` and `{}`; {}", kind,
                                           base_name(c.process[first.id].realpath),
                                           base_name(c.process[later.id].realpath), consequence),
                               c.path_of(later.id));
  diagnosis.causes = {{Cause::kTwoRuntimes, std::string(kind)}};
  diagnosis.explains = {{Cause::kWrongProvider, c.process[first.id].realpath},
                        {Cause::kWrongProvider, c.process[later.id].realpath}};
  for (const Runtime* runtime : {&first, &later}) {
    Strings users;
    for (ObjectId user : runtime->users) users.push_back("`" + c.name_of(user) + "`");
    diagnosis.add_fact(runtime == &first ? "first" : "later",
                       fmt::format("{}, for {}", c.describe(runtime->id), some_of(users)));
  }
  // LLVM's and Intel's runtimes also implement GNU's interface, but not the other way round.
  for (const Runtime* runtime : {&later, &first})
    if (runtime->refuses_company && diagnosis.remedies.empty())
      diagnosis.offer(preload(c, c.process[runtime->id].realpath, "so that all users bind to that one"));
  diagnosis.advise(
      fmt::format("rebuild `{}` against {}", c.name_of(first.users[0]), c.process[later.id].realpath));
}

}  // namespace

void check_duplicate_runtimes(RuleContext& c) {
  std::vector<ObjectId> present = c.present_objects();
  std::vector<Runtime> openmp = runtimes_in_use(c, present, "omp_get_num_threads", "__kmpc_* GOMP_* omp_*");
  for (size_t later = 1; later < openmp.size(); ++later) {
    for (size_t first = 0; first < later; ++first) {
      int strict = openmp[first].refuses_company + openmp[later].refuses_company;
      Severity severity = strict ? Severity::kWarning : Severity::kNote;
      if (strict == 2 && c.evidence.command_failed()) severity = Severity::kError;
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
