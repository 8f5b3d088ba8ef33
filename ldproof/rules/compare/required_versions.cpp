// The --require gate.

#include <fmt/core.h>

#include "base/path.h"
#include "rules/compare/gated_copies.h"

namespace ldproof {
namespace {

bool fits(const NamedCopy& copy, const std::vector<NamedCopy>& all, const Requirement& requirement) {
  if (requirement.versions.empty()) return true;
  if (!copy.version.empty()) return version_meets(copy.version, requirement.versions, copy.scheme);
  // Of the files of one component in one folder, a single one may state the version.
  return std::ranges::any_of(all, [&](const NamedCopy& other) {
    return !other.version.empty() && dir_name(other.library->realpath) == dir_name(copy.library->realpath);
  });
}

void blame_copy(const NamedCopy& copy, const Requirement& requirement, Diagnosis& diagnosis) {
  const Library& library = *copy.library;
  diagnosis.culprit = library.path;
  if (copy.version.empty()) {
    diagnosis.message += fmt::format("the version of `{}` is unknown", base_name(library.path));
    return diagnosis.advise("add --probe to ask the library, or pin its bytes with --expect");
  }
  diagnosis.message += fmt::format("`{}` is {}", base_name(library.path), copy.version);
  if (library.found_by == "LD_LIBRARY_PATH") {
    diagnosis.advise(
        fmt::format("take `{}` off LD_LIBRARY_PATH, or put a fitting release there", library.found_through));
  } else {
    diagnosis.advise(fmt::format("install a release of {} that fits",
                                 library.package.empty() ? requirement.name : library.package_name()));
  }
}

// The copies of one standing: those that something loads, or those that nothing does.
struct GateTally {
  std::string some_copy;
  Diagnosis unmet;  // it has a culprit once a copy does not fit
};

void judge_requirement(Evidence& evidence, const std::string& text) {
  Requirement requirement = parse_gate(text);
  Diagnosis blank{Code::kRequirementUnmet,
                  Severity::kError,
                  fmt::format("`{}` is required, and ", text),
                  "",
                  {{Subject::kLibrary, text}}};
  std::map<std::optional<Unused>, GateTally> tallies;
  Diagnosis absent = blank;
  bool is_absent_somewhere = false;
  for_each_loader(evidence, [&](const LoadedFiles& loader) {
    std::vector<NamedCopy> copies;
    for (const SharedLibrary& library : loader.libraries)
      if (auto copy = copy_named(*library, requirement.name)) copies.push_back(*copy);
    if (copies.empty() && loader.must_have_all) {
      is_absent_somewhere = true;
      absent.ranks.insert(absent.ranks.end(), loader.ranks.begin(), loader.ranks.end());
    }
    for (const NamedCopy& copy : copies) {
      Diagnosis& unmet =
          tallies.try_emplace(loader.unused, GateTally{copy.library->path, blank}).first->second.unmet;
      if (fits(copy, copies, requirement)) continue;
      if (unmet.culprit.empty()) blame_copy(copy, requirement, unmet);
      list_copy(copy, loader, unmet);
    }
  });
  // What something loads comes first, and then what a dlopen could find.
  auto counted_copies = tallies.begin();
  if (tallies.empty() || counted_copies->first == Unused::kOutOfReach || is_absent_somewhere) {
    absent.message += "no such library is loaded";
    if (tallies.contains(Unused::kOutOfReach))
      absent.add_fact("unused", tallies[Unused::kOutOfReach].some_copy + ", which no search would find");
    absent.advise(
        "name a component, library or package that --all lists; only `run` and `pid` see what dlopen loads");
    evidence.diagnoses.push_back(std::move(absent));
    if (!is_absent_somewhere || tallies.empty()) return;
  }
  GateTally& tally = counted_copies->second;
  if (!tally.unmet.culprit.empty()) {
    evidence.diagnoses.push_back(std::move(tally.unmet));
  } else if (counted_copies->first) {
    evidence.gaps.push_back(
        {Gap::kCaveat, tally.some_copy,
         fmt::format("`{}` is met by `{}`, which nothing here links; only `run` shows whether it is opened",
                     text, tally.some_copy)});
  }
}

}  // namespace

void judge_requirements(Evidence& evidence, const Policy& policy) {
  for (const std::string& text : policy.requirements) judge_requirement(evidence, text);
}

}  // namespace ldproof
