#include "rules/compare/required_versions.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/path.h"
#include "packages/requirement.h"

namespace ldproof {
namespace {

// What an object's version is under a name: that of a component, a library file or a package.
std::optional<std::string> version_named(const ObjectReport& object, const std::string& name) {
  std::string stem =
      normalise_package_name(LibraryName(object.soname.empty() ? object.path : object.soname).stem);
  if (object.component && (normalise_package_name(object.component->name) == name || stem == name))
    return object.component->version;
  if (object.package && normalise_package_name(object.package->name) == name) {
    const std::string& version = object.package->version;
    return version.substr(version.find(':') + 1);
  }
  for (const ComponentReport& part : object.embedded)
    if (part.name == name && name != "cudart") return part.version;
  if (stem == name || stem == "lib" + name || normalise_package_name(object.soname) == name)
    return std::string(LibraryName(object.realpath).version);
  return std::nullopt;
}

}  // namespace

void validate_requirement(const std::string& text) {
  Requirement requirement = parse_pip_requirement(text);
  bool is_valid =
      !requirement.name.empty() && text.find_first_of(";@[") == text.npos && !is_digit(requirement.name[0]);
  for (std::string_view clause : split(requirement.versions, ",|")) {
    size_t number = clause.find_first_not_of("<>=!~");
    is_valid &=
        requirement.versions.empty() || (number != clause.npos && is_digit(clause[number]) &&
                                         clause.find_first_of("<>=!~", number) == clause.npos &&
                                         any_glob_matches("== = != ~= >= <= > <", clause.substr(0, number)));
  }
  if (!is_valid)
    throw InputError(fmt::format("--require: `{}` is not like nccl, 'nccl>=2.22' or 'torch>=2.5,<3'", text));
}

std::optional<Finding> judge_requirement(const Report& report, const std::string& text) {
  Requirement requirement = parse_pip_requirement(text);
  if (requirement.name == "cuda") requirement.name = "cudart";
  Finding finding{.code = "requirement-unmet"};
  bool is_loaded = false;
  for (const ProcessReport& process : report.processes) {
    std::vector<std::pair<const ObjectReport*, std::string>> copies;
    for (const ObjectReport& object : process.objects)
      if (auto version = version_named(object, requirement.name)) copies.emplace_back(&object, *version);
    is_loaded |= !copies.empty();
    for (const auto& [object, version] : copies) {
      // Of the files of one component in one folder, a single one may state the version.
      auto speaks_for_it = [&, folder = dir_name(object->realpath)](const auto& other) {
        return !other.second.empty() && dir_name(other.first->realpath) == folder;
      };
      if (requirement.versions.empty() ||
          (version.empty() ? std::any_of(copies.begin(), copies.end(), speaks_for_it)
                           : version_meets(version, requirement.versions)))
        continue;
      if (finding.culprit.empty()) {
        finding.culprit = object->path;
        finding.message = fmt::format(
            "`{}` is required, and {}", text,
            version.empty() ? fmt::format("the version of `{}` is unknown", base_name(object->path))
                            : fmt::format("`{}` is {}", base_name(object->path), version));
        finding.fixes.push_back(
            {version.empty() ? "add --probe to ask the library, or pin its bytes with --expect"
             : object->found_by == "LD_LIBRARY_PATH"
                 ? fmt::format("take `{}` off LD_LIBRARY_PATH, or put a fitting release there",
                               object->found_through)
                 : fmt::format("install a release of {} that fits",
                               object->package ? object->package->name : requirement.name)});
      }
      add_unique(finding.evidence, fmt::format("{}  {}  ({})", version.empty() ? "unknown" : version,
                                               object->path, object->found_by));
    }
  }
  if (is_loaded) return finding.culprit.empty() ? std::nullopt : std::optional(finding);
  finding.message = fmt::format("`{}` is required, and no such library is loaded", text);
  finding.fixes.push_back(
      {"name a component, library or package that --all lists; only `run` and `pid` see what dlopen loads"});
  return finding;
}

}  // namespace ldproof
