#include "base/error.h"
#include "rules/context.h"

namespace ldproof {
namespace {

// A failed dlopen that the program later repeats with success, as torch does after preloading its CUDA
// libraries, was a step and not a fault.
bool succeeded_later(const Process& process, size_t index) {
  const Load& failed = process.loads()[index];
  return index && !failed.succeeded &&
         std::any_of(process.loads().begin() + index + 1, process.loads().end(), [&](const Load& later) {
           // Libraries of one name stand in for each other; modules of one name, in two packages, do not.
           std::string name = base_name(failed.call.name);
           return later.succeeded && (later.call.name == failed.call.name ||
                                      (name.starts_with("lib") && base_name(later.call.name) == name));
         });
}

void diagnose_failures(Case& c, const Load& load) {
  std::map<ObjectId, std::vector<const Failure*>> versions, symbols;
  for (const Failure& failure : load.failures) {
    switch (failure.kind) {
      case Failure::kNotFound: diagnose_absent_library(c, load, failure); break;
      case Failure::kBadFile:
      case Failure::kRefused: diagnose_unusable_file(c, load, failure); break;
      case Failure::kStaticTls: diagnose_static_tls(c, load, failure); break;
      case Failure::kVersion: versions[failure.requester].push_back(&failure); break;
      case Failure::kUndefined: symbols[failure.requester].push_back(&failure); break;
    }
  }
  for (const auto& [requester, failures] : versions) diagnose_missing_versions(c, load, failures);
  for (const auto& [requester, failures] : symbols) diagnose_undefined_symbols(c, load, failures);
}

void note_swallowed(const Case& c, const Load& load, Diagnosis& diagnosis) {
  if (!c.situation.observed || diagnosis.finding.severity == Severity::kNote) return;
  diagnosis.finding.evidence.push_back(labelled(
      "observed", fmt::format("dlopen of `{}` by `{}` failed{}", load.call.name, c.name_of(load.caller),
                              c.situation.command_failed() ? "" : ", and the program went on without it")));
}

}  // namespace

Diagnoses examine(const Machine& machine, const Situation& situation, const DiagnosisOptions& options) {
  Case c{machine, situation, options};
  // A damaged table that only one rule reads costs that rule's answer, not the others'.
  auto apply = [&](auto&& rule) {
    try {
      rule();
    } catch (const Malformed& error) {
      c.add("not-checked", Severity::kNote, std::string("a check was left out: ") + error.what(), "")
          .causes = {error.what()};
    }
  };
  for (size_t i = situation.first_judged_load; i < c.process.loads().size(); ++i) {
    const Load& load = c.process.loads()[i];
    if (load.failures.empty() || succeeded_later(c.process, i)) continue;
    size_t earlier = c.found.size();
    apply([&] { diagnose_failures(c, load); });
    for (size_t k = earlier; i && !load.succeeded && k < c.found.size(); ++k)
      note_swallowed(c, load, c.found[k]);
  }
  if (options.files_only) return std::move(c.found);
  for (ObjectId id : c.judged_objects()) {
    apply([&] { check_file_identity(c, id); });
    apply([&] { check_shadowing(c, id); });
  }
  for (auto rule : {check_python_modules, check_version_skew, check_duplicate_runtimes, check_symbol_clashes})
    apply([&] { rule(c); });
  return std::move(c.found);
}

}  // namespace ldproof
