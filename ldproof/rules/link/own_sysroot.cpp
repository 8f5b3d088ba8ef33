// A linker with a sysroot of its own, as conda's is, does not look in the system's folders for the
// dependencies of the libraries that it links.
#include <fmt/core.h>

#include "base/path.h"
#include "loader/process.h"
#include "rules/link/link_context.h"

namespace ldproof::linking {

void find_linker_with_own_sysroot(LinkContext& c) {
  if (!c.complaints || c.link.line().linker != Linker::kGnu || !contains(c.complaints->text, ", needed by "))
    return;
  const System& system = c.link.system();
  Strings names, folders;
  std::vector<const ElfFile*> unseen;
  for (const Input& input : c.link.inputs()) {
    if (!input.shared || input.is_runtime) continue;
    Process alone(system, {input.path}, Depth::kFiles);
    for (const Object& object : alone.objects()) {
      // The system's own linker would have found these.
      if (object.found.rule < Rule::kCache ||
          !contains(c.complaints->text, " " + object.requested_as + ", needed by "))
        continue;
      add_unique(names, "`" + object.requested_as + "`");
      add_unique(folders, dir_name(object.path));
      unseen.push_back(object.elf);
    }
  }
  Diagnosis diagnosis{.code = Code::kToolchainMismatch, .culprit = c.link.line().program};
  std::erase_if(c.complaints->undefined, [&](const std::string& symbol) {
    if (std::ranges::none_of(unseen,
                             [&](const ElfFile* file) { return file && file->symbols().find(symbol); }))
      return false;
    diagnosis.subjects.push_back({Subject::kSymbol, symbol});
    return true;
  });
  if (diagnosis.subjects.empty()) return;
  diagnosis.message =
      fmt::format("the linker `{}` searches a sysroot of its own, and so misses the system's {}",
                  diagnosis.culprit, some_of(names));
  diagnosis.add_fact("linker", system.files.realpath(diagnosis.culprit));
  Strings added = c.command->for_linker({"-rpath-link", join(folders, ":")});
  diagnosis.offer(relink(fmt::format("add `{}`", shell_line(added)), c.command->appending(added)));
  diagnosis.advise("or use the system's linker; conda's Python adds its own with `-B compiler_compat`");
  c.found.push_back(std::move(diagnosis));
}

}  // namespace ldproof::linking
