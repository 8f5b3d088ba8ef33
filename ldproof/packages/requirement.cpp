#include "packages/requirement.h"

#include "base/text.h"
#include "packages/pep440.h"

namespace ldproof {
namespace {

bool version_starts_with(std::string_view version, std::string_view prefix) {
  auto have = split(version, "."), want = words(prefix, ".*");
  have.resize(std::max(have.size(), want.size()));
  return std::equal(want.begin(), want.end(), have.begin(),
                    [](auto a, auto b) { return compare_versions(a, b) == 0; });
}

// An epoch, a distribution's revision or a local label counts only when the bound has one too.
std::string_view as_far_as_bound(std::string_view version, std::string_view bound, VersionScheme scheme) {
  if (scheme == VersionScheme::kConda) return version;
  if (scheme == VersionScheme::kPython)
    return contains(bound, "+") ? version : version.substr(0, version.find('+'));
  if (!contains(bound, ":")) version.remove_prefix(version.find(':') + 1);
  if (!contains(bound, "-")) version = version.substr(0, version.rfind('-'));
  return version;
}

bool version_meets_clause(std::string_view version, std::string_view clause, VersionScheme scheme) {
  size_t length = std::min(clause.find_first_not_of("<>=!~"), clause.size());
  std::string_view operation = clause.substr(0, length), bound = trim(clause.substr(length));
  if (scheme == VersionScheme::kPython)
    if (std::optional<bool> meets = meets_pep440(version, operation, bound)) return *meets;
  version = as_far_as_bound(version, bound, scheme);
  bool is_series = bound.ends_with('*') || operation == "=";
  if (bound.ends_with('*')) bound = bound.substr(0, bound.find_last_not_of(".*") + 1);
  int order = compare_versions(version, bound, scheme);
  bool is_equal = is_series ? version_starts_with(version, bound) : order == 0;
  if (operation == ">=") return order >= 0;
  if (operation == "<=") return order <= 0;
  if (operation == ">") return order > 0;
  if (operation == "<") return order < 0;
  if (operation == "~=") return order >= 0 && version_starts_with(version, bound.substr(0, bound.rfind('.')));
  return operation == "!=" ? !is_equal : is_equal;
}

}  // namespace

bool version_meets(std::string_view version, std::string_view versions, VersionScheme scheme) {
  return std::ranges::any_of(split(versions, "|"), [&](std::string_view alternative) {
    return std::ranges::all_of(words(alternative, ","), [&](std::string_view clause) {
      return version_meets_clause(version, trim(clause), scheme);
    });
  });
}

bool Requirement::is_exact() const {
  return !versions.empty() && versions.find_first_of("<>!~*,|") == versions.npos;
}

std::string_view Requirement::first_bound() const {
  auto bounds = words(versions, "<>=!~,|*");
  if (bounds.empty()) return {};
  return bounds[0].substr(0, bounds[0].find_last_not_of('.') + 1);
}

bool Requirement::accepts(std::string_view version, std::string_view build_string) const {
  return version_meets(version, versions, scheme) &&
         (build.empty() || build_string.empty() || glob_matches(build, build_string));
}

std::string normalise_package_name(std::string_view name) {
  std::string normal;
  for (auto part : words(name, "-_.")) normal.append(normal.empty() ? "" : "-").append(lower_case(part));
  return normal;
}

Requirement parse_pip_requirement(std::string_view text) {
  size_t marker = std::min(text.find(';'), text.size());
  Requirement requirement{.text = std::string(trim(text.substr(0, marker))),
                          .only_for_extra = contains(text.substr(marker), "extra")};
  std::string_view rest = requirement.text;
  size_t name_end = std::min(rest.find_first_of(" [(<>=!~@"), rest.size());
  requirement.name = normalise_package_name(rest.substr(0, name_end));
  rest.remove_prefix(contains(rest, "]") ? rest.find(']') + 1 : name_end);
  if (contains(rest, "@")) return requirement;
  for (auto piece : words(rest, " ()")) requirement.versions += piece;
  return requirement;
}

bool is_plain_requirement(std::string_view text) {
  Requirement requirement = parse_pip_requirement(text);
  if (requirement.name.empty() || is_digit(requirement.name[0]) || text.find_first_of(";@[") != text.npos)
    return false;
  return requirement.versions.empty() ||
         std::ranges::all_of(split(requirement.versions, ",|"), [](std::string_view clause) {
           size_t number = clause.find_first_not_of("<>=!~");
           return number != clause.npos && is_digit(clause[number]) &&
                  clause.find_first_of("<>=", number) == clause.npos &&
                  any_glob_matches("=== == = != ~= >= <= > <", clause.substr(0, number));
         });
}

bool is_path_pattern(std::string_view text) {
  return text.find_first_of("/*?") < text.find_first_of("<>=!~");
}

Requirement parse_conda_requirement(std::string_view text) {
  auto parts = words(text.substr(0, text.find('[')));
  parts.resize(3);
  return {.text = std::string(text),
          .name = normalise_package_name(parts[0]),
          .versions = std::string(parts[1]),
          .build = std::string(parts[2]),
          .scheme = VersionScheme::kConda};
}

}  // namespace ldproof
