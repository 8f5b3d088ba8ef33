#include "packages/requirement.h"

#include "base/text.h"

namespace ldproof {
namespace {

bool version_starts_with(std::string_view version, std::string_view prefix) {
  auto have = split(version, "."), want = words(prefix, ".*");
  have.resize(std::max(have.size(), want.size()));
  return std::equal(want.begin(), want.end(), have.begin(),
                    [](auto a, auto b) { return compare_versions(a, b) == 0; });
}

bool version_meets_clause(std::string_view version, std::string_view clause) {
  size_t length = std::min(clause.find_first_not_of("<>=!~"), clause.size());
  std::string_view operation = clause.substr(0, length), bound = trim(clause.substr(length));
  // A local label such as +cu128 counts only when the clause has one.
  if (!contains(bound, "+")) version = version.substr(0, version.find('+'));
  int order = compare_versions(version, bound.substr(0, bound.find('*')));
  bool equal = bound.ends_with('*') || operation == "=" ? version_starts_with(version, bound) : order == 0;
  if (operation == ">=") return order >= 0;
  if (operation == "<=") return order <= 0;
  if (operation == ">") return order > 0;
  if (operation == "<") return order < 0;
  if (operation == "~=") return order >= 0 && version_starts_with(version, bound.substr(0, bound.rfind('.')));
  return operation == "!=" ? !equal : equal;
}

}  // namespace

bool version_meets(std::string_view version, std::string_view versions) {
  auto alternatives = split(versions, "|");
  return std::any_of(alternatives.begin(), alternatives.end(), [&](std::string_view alternative) {
    auto clauses = words(alternative, ",");
    return std::all_of(clauses.begin(), clauses.end(),
                       [&](auto clause) { return version_meets_clause(version, trim(clause)); });
  });
}

bool Requirement::accepts(std::string_view version, std::string_view build_string) const {
  return version_meets(version, versions) &&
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

Requirement parse_conda_requirement(std::string_view text) {
  auto parts = words(text.substr(0, text.find('[')));
  parts.resize(3);
  return {std::string(text), normalise_package_name(parts[0]), std::string(parts[1]), std::string(parts[2])};
}

}  // namespace ldproof
