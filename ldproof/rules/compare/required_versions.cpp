// The --require gate.

#include <fmt/core.h>
#include <utility>

#include "base/path.h"
#include "findings/evidence.h"
#include "packages/requirement.h"

namespace ldproof {
namespace {

struct LoadedCopy {
  const ObjectReport* object = nullptr;
  std::string version;  // empty if unknown
  VersionScheme scheme = VersionScheme::kPython;
};

// What an object's version is under a name: that of a component, a library file or a package.
std::optional<LoadedCopy> copy_named(const ObjectReport& object, const std::string& name) {
  std::string stem =
      normalise_package_name(LibraryName(object.soname.empty() ? object.path : object.soname).stem);
  if (object.component && (normalise_package_name(object.component->name) == name || stem == name))
    return LoadedCopy{&object, object.component->version};
  if (object.package && normalise_package_name(object.package->name) == name)
    return LoadedCopy{&object, object.package->version, version_scheme_of(object.package->manager)};
  for (const ComponentReport& part : object.embedded)
    if (part.name == name && name != "cudart") return LoadedCopy{&object, part.version};
  if (stem == name || stem == "lib" + name || normalise_package_name(object.soname) == name)
    return LoadedCopy{&object, std::string(LibraryName(object.realpath).version)};
  return std::nullopt;
}

bool fits(const LoadedCopy& copy, const std::vector<LoadedCopy>& all, const Requirement& requirement) {
  if (requirement.versions.empty()) return true;
  if (!copy.version.empty()) return version_meets(copy.version, requirement.versions, copy.scheme);
  // Of the files of one component in one folder, a single one may state the version.
  return std::ranges::any_of(all, [&](const LoadedCopy& other) {
    return !other.version.empty() && dir_name(other.object->realpath) == dir_name(copy.object->realpath);
  });
}

void blame_copy(const LoadedCopy& copy, const Requirement& requirement, Diagnosis& diagnosis) {
  const ObjectReport& object = *copy.object;
  diagnosis.culprit = object.path;
  if (copy.version.empty()) {
    diagnosis.message += fmt::format("the version of `{}` is unknown", base_name(object.path));
    return diagnosis.advise("add --probe to ask the library, or pin its bytes with --expect");
  }
  diagnosis.message += fmt::format("`{}` is {}", base_name(object.path), copy.version);
  if (object.found_by == "LD_LIBRARY_PATH") {
    diagnosis.advise(
        fmt::format("take `{}` off LD_LIBRARY_PATH, or put a fitting release there", object.found_through));
  } else {
    diagnosis.advise(fmt::format("install a release of {} that fits",
                                 object.package ? object.package->name : requirement.name));
  }
}

std::optional<Diagnosis> judge_requirement(const Report& report, const std::string& text) {
  Requirement requirement = parse_pip_requirement(text);
  if (requirement.name == "cuda") requirement.name = "cudart";
  Diagnosis diagnosis{Code::kRequirementUnmet,
                      Severity::kError,
                      fmt::format("`{}` is required, and ", text),
                      "",
                      {{Subject::kLibrary, text}}};
  bool is_loaded = false, is_met = true;
  for (const ProcessReport& process : report.processes) {
    std::vector<LoadedCopy> copies;
    for (const ObjectReport& object : process.objects)
      if (auto copy = copy_named(object, requirement.name)) copies.push_back(*copy);
    is_loaded |= !copies.empty();
    for (const LoadedCopy& copy : copies) {
      if (fits(copy, copies, requirement)) continue;
      if (std::exchange(is_met, false)) blame_copy(copy, requirement, diagnosis);
      diagnosis.add_line(fmt::format("{}  {}  ({})", copy.version.empty() ? "unknown" : copy.version,
                                     copy.object->path, copy.object->found_by));
    }
  }
  if (is_loaded && is_met) return std::nullopt;
  if (is_loaded) return diagnosis;
  diagnosis.message += "no such library is loaded";
  diagnosis.advise(
      "name a component, library or package that --all lists; only `run` and `pid` see what dlopen loads");
  return diagnosis;
}

}  // namespace

void judge_requirements(Evidence& evidence, const Policy& policy) {
  for (const std::string& text : policy.requirements)
    if (auto diagnosis = judge_requirement(evidence.report, text))
      evidence.diagnoses.push_back(std::move(*diagnosis));
}

}  // namespace ldproof
