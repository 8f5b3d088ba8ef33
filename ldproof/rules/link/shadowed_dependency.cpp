// For a linked library's own dependencies, GNU ld looks on -rpath-link before that library's run path.
#include <fmt/core.h>

#include "base/path.h"
#include "elf/demangle.h"
#include "loader/process.h"
#include "rules/link/nearby.h"

namespace ldproof::linking {
namespace {

void blame_dependency(LinkContext& c, const Input& library, const std::string& name, const Object& own) {
  std::string taken = copy_on_link_paths(c.link, name);
  const ElfFile* older = c.link.system().elf(taken);
  if (!older || !own.elf || older == own.elf) return;
  Diagnosis diagnosis{Code::kLibraryShadowed, Severity::kError, "", taken};
  std::erase_if(c.complaints->undefined, [&](const std::string& symbol) {
    auto version = c.complaints->versions.find(symbol);
    bool lacks_version =
        version != c.complaints->versions.end() && !older->symbols().defines_version(version->second);
    if ((older->symbols().find(symbol) && !lacks_version) || !own.elf->symbols().find(symbol)) return false;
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
