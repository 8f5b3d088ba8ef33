// The --forbid gate.

#include <fmt/core.h>

#include "base/path.h"
#include "rules/compare/gated_copies.h"

namespace ldproof {
namespace {

// A gate must not pass what it cannot show, so an unknown version is within every range.
std::optional<NamedCopy> forbidden_copy(const Library& library, const std::string& text,
                                        const std::optional<Requirement>& requirement) {
  if (!requirement) {
    for (const std::string& name : {library.path, library.realpath, library.key})
      if (glob_matches(text, name)) return NamedCopy{&library, library.version};
    return std::nullopt;
  }
  std::optional<NamedCopy> copy = copy_named(library, requirement->name);
  if (copy && !copy->version.empty() && !version_meets(copy->version, requirement->versions, copy->scheme))
    return std::nullopt;
  return copy;
}

void judge_forbidden(Evidence& evidence, const std::string& text) {
  std::optional<Requirement> requirement;
  if (!is_path_pattern(text)) requirement = parse_gate(text);
  Diagnosis diagnosis{Code::kLibraryForbidden, Severity::kError, "", "", {{Subject::kLibrary, text}}};
  // As for --require, a copy that only a dlopen could load counts where nothing loads another.
  bool is_loaded = !requirement;
  for_each_loader(evidence, [&](const LoadedFiles& loader) {
    for (const SharedLibrary& library : loader.libraries)
      is_loaded = is_loaded || (!loader.unused && copy_named(*library, requirement->name));
  });
  for_each_loader(evidence, [&](const LoadedFiles& loader) {
    if (loader.unused && (is_loaded || loader.unused == Unused::kOutOfReach)) return;
    for (const SharedLibrary& library : loader.libraries) {
      std::optional<NamedCopy> copy = forbidden_copy(*library, text, requirement);
      if (!copy) continue;
      list_copy(*copy, loader, diagnosis);
      if (!diagnosis.culprit.empty()) continue;
      diagnosis.culprit = library->path;
      diagnosis.message = fmt::format("`{}` is forbidden, and `{}` {}", text, base_name(library->path),
                                      loader.unused ? "is where a dlopen would find it" : "is loaded");
      if (!library->requested_by.empty()) diagnosis.add_fact("asked by", library->requested_by);
      diagnosis.advise(
          fmt::format("see what brings it in: ldproof why {} SOURCE", shell_quote(as_operand(library->key))));
    }
  });
  if (!diagnosis.culprit.empty()) evidence.diagnoses.push_back(std::move(diagnosis));
}

}  // namespace

void judge_forbidden_libraries(Evidence& evidence, const Policy& policy) {
  for (const std::string& text : policy.forbidden) judge_forbidden(evidence, text);
}

}  // namespace ldproof
