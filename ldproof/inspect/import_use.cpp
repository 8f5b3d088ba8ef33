// Whether a file that cannot load is one that its package needs, an optional part, or one of several builds.
#include "base/error.h"
#include "base/path.h"
#include "imports/python_layout.h"
#include "inspect/import_context.h"

namespace ldproof {
namespace {

// Greater for a load that gets further, and then for one that lacks less.
std::pair<int, ptrdiff_t> progress_of(const Machine& machine, const ProcessEvidence& evidence) {
  std::pair<int, ptrdiff_t> progress(kLoadCompletes, 0);
  std::vector<const DynamicSymbols*> hosts;
  for (const std::string& host : evidence.hosts) hosts.push_back(&machine.system.elf(host)->symbols());
  for (size_t i = evidence.first_judged_load; i < evidence.process->loads().size(); ++i) {
    for (const Failure& failure : evidence.process->loads()[i].failures) {
      HashedName name(failure.name);
      auto supplies_it = [&](const DynamicSymbols* host) { return host->find(name).has_value(); };
      if (failure.kind == Failure::kUndefined && std::ranges::any_of(hosts, supplies_it)) continue;
      progress = {std::min(progress.first, step_of(failure.kind)), progress.second - 1};
    }
  }
  return progress;
}

// That is a note however much the file is needed, and finding out can take every source of its package.
bool lacks_only_a_driver(const Machine& machine, const ProcessEvidence& evidence) {
  if (!evidence.backends_optional) return false;
  for (size_t i = evidence.first_judged_load; i < evidence.process->loads().size(); ++i) {
    for (const Failure& failure : evidence.process->loads()[i].failures) {
      if (failure.kind != Failure::kNotFound || !machine.components.is_of_absent_driver(failure.name))
        return false;
    }
  }
  return true;
}

}  // namespace

Reliance ImportContext::reliance_on(const Target& target) const {
  if (target.is_named) return Reliance::kAtImport;
  // The standard library imports none of its optional modules by itself.
  if (contains(target.path, "/lib-dynload/")) return Reliance::kNone;
  const std::string& top = graph_.top_folder(target.path);
  // A packager ships what some users need. A plain tree has nobody to vouch for it.
  if (!machine_.packages.owner(target.path).package && !machine_.files.is_file(top + "/__init__.py"))
    return Reliance::kAtImport;
  if (target.kind == Target::kProgram) {
    bool is_interpreter =
        base_name(target.path).starts_with("python") && site_folder_of(machine_.files, top).empty();
    return is_interpreter ? Reliance::kAtImport : Reliance::kNone;
  }
  if (target.kind == Target::kModule || ModuleName(target.path).has_interpreter_tag())
    return graph_.reliance_on(target.path);
  bool is_set_up = graph_.mentions_at_top(top, std::string(LibraryName(target.path).stem) + ".so");
  return is_set_up ? Reliance::kAtImport : Reliance::kNone;
}

// Other builds of the same module do not count.
bool ImportContext::has_other_modules(const Target& target, const Python* python) const {
  const std::string& top = graph_.top_folder(target.path);
  std::string own = without_numbers(machine_.files.real_entry(target.path));
  return std::ranges::any_of(
      libraries_around(target.path, python).in_top_folder(top), [&](const std::string& path) {
        const ElfFile* file = machine_.system.elf(path);
        return file && without_numbers(path) != own && is_extension_module(*file, path);
      });
}

std::string ImportContext::find_better_alternative(const Target& target, const Python* python) const {
  constexpr size_t kMostAlternatives = 256;
  std::string path = machine_.files.real_entry(target.path);
  const Strings& variants = libraries_around(path, python).variants_of(path);
  if (variants.size() < 2 || variants.size() > kMostAlternatives) return "";
  const std::string& top = graph_.top_folder(path);
  const std::string& best = best_alternatives_.get(top + "\n" + without_numbers(path), [&] {
    std::pair<std::pair<int, ptrdiff_t>, std::string> furthest({-1, 0}, "");
    for (const std::string& variant : variants) {
      const ElfFile* file = machine_.system.elf(variant);
      if (!file || graph_.top_folder(variant) != top || (python && !python->interpreter.takes_name(variant)))
        continue;
      Target other{variant, kind_of_target(*file, variant), false, "", target.python};
      try {
        if (reliance_on(other) <= Reliance::kConditional)
          furthest = std::max(furthest, {progress_of(machine_, stage(other).evidence), variant});
      } catch (const InputError&) {
        continue;  // its own turn reports that
      }
    }
    return furthest.second;
  });
  return best == path ? "" : best;
}

void ImportContext::weigh_use(const Target& target, Staged& staged) const {
  ProcessEvidence& evidence = staged.evidence;
  if (progress_of(machine_, evidence).first == kLoadCompletes || lacks_only_a_driver(machine_, evidence))
    return;
  Reliance reliance = reliance_on(target);
  if (reliance == Reliance::kAtImport) return;
  if (reliance <= Reliance::kConditional && staged.python)
    evidence.better_alternative = find_better_alternative(target, staged.python);
  if (target.kind != Target::kModule || reliance == Reliance::kGuarded ||
      reliance == Reliance::kConditional || contains(target.path, "/lib-dynload/")) {
    evidence.may_be_unused = true;
    return;
  }
  // With one module, the package is useless without it, so count it as imported.
  evidence.is_optional_part = has_other_modules(target, staged.python);
}

bool ImportContext::is_counted_on(const Target& module, const Python& python) const {
  if (reliance_on(module) != Reliance::kNone) return true;
  if (module.kind != Target::kModule) return false;
  const Strings& beside =
      libraries_around(module.path, &python).in_top_folder(graph_.top_folder(module.path));
  return std::ranges::none_of(beside, [&](const std::string& other) {
    return !ModuleName(other).tag.empty() && python.interpreter.takes_name(other);
  });
}

bool ImportContext::would_be_loaded(const std::string& path) const {
  const std::string& top = graph_.top_folder(path);
  ModuleName name(path);
  if (site_folder_of(machine_.files, dir_name(path)).empty()) return false;
  Reliance reliance = name.module.empty() ? Reliance::kNone : graph_.reliance_on(path);
  if (reliance != Reliance::kNone) return reliance != Reliance::kGuarded;
  return !name.tag.empty() || graph_.names_library(top, LibraryName(path).stem);
}

}  // namespace ldproof
