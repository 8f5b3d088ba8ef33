// For a linked library's own dependencies, GNU ld looks on -rpath-link before that library's run path.
#include <fmt/core.h>

#include "base/path.h"
#include "elf/demangle.h"
#include "loader/process.h"
#include "rules/link/link_context.h"

namespace ldproof::linking {
namespace {

// ld(1), under -rpath-link: those folders and -rpath's, then the environment's, and only then DT_RUNPATH.
std::string copy_that_ld_takes(const Link& link, const std::string& name) {
  Strings folders = link.line().run_paths;
  Environment environment = own_environment();
  for (const char* list : {"LD_RUN_PATH", "LD_LIBRARY_PATH"})
    for (std::string_view folder : words(variable(environment, list), ":")) folders.emplace_back(folder);
  for (const std::string& folder : folders)
    if (const ElfFile* file = link.system().elf(join_path(folder, name));
        file && file->architecture() == link.architecture())
      return join_path(folder, name);
  return "";
}

void blame_dependency(LinkContext& c, const Input& library, const std::string& name, const Object& own) {
  std::string taken = copy_that_ld_takes(c.link, name);
  const ElfFile* older = c.link.system().elf(taken);
  if (!older || !own.elf || older == own.elf) return;
  Diagnosis diagnosis{Code::kLibraryShadowed, Severity::kError, "", taken};
  std::erase_if(c.complaints->undefined, [&](const std::string& complaint) {
    std::string symbol = complaint.substr(0, complaint.find('@'));
    if (older->symbols().find(symbol) || !own.elf->symbols().find(symbol)) return false;
    diagnosis.subjects.push_back({Subject::kSymbol, symbol});
    return true;
  });
  if (diagnosis.subjects.empty()) return;
  diagnosis.message = fmt::format("`{}` needs `{}`, which the `{}` that the linker selects does not define",
                                  library.path, demangle(diagnosis.subjects[0].name), name);
  diagnosis.add_fact("selected", taken);
  diagnosis.add_fact("shadowed", fmt::format("{}, through the run path of `{}`, defines it", own.path,
                                             base_name(library.path)));
  std::string right = c.link.system().files.real_entry(own.path);
  diagnosis.offer(relink(fmt::format("link `{}` explicitly", right), c.command->appending({right})));
  diagnosis.advise(fmt::format("or put `{}` first on -rpath-link", dir_name(right)));
  c.found.push_back(std::move(diagnosis));
}

}  // namespace

void find_shadowed_dependencies(LinkContext& c) {
  if (!c.complaints || c.link.line().linker != Linker::kGnu) return;
  for (const Input& input : c.link.inputs()) {
    if (!input.shared || c.complaints->undefined.empty()) continue;
    Process alone(c.link.system(), {input.path}, Depth::kFiles);
    for (const Need& need : alone[0].needs)
      if (need.object != kNoObject) blame_dependency(c, input, need.name, alone[need.object]);
  }
}

}  // namespace ldproof::linking
