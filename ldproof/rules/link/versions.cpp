// A linked library wants a symbol at a version that the copy in this link lacks, as when conda's libstdc++
// and the system's meet.
#include <fmt/core.h>

#include "base/path.h"
#include "elf/demangle.h"
#include "loader/process.h"
#include "rules/link/nearby.h"

namespace ldproof::linking {
namespace {

// Empty if the linker has none.
std::string copy_in_link(const Link& link, const Input& user, std::string_view soname) {
  for (const Input& input : link.inputs())
    if (input.shared && input.shared->needed_name() == soname) return input.path;
  if (std::string taken = copy_on_link_paths(link, std::string(soname)); !taken.empty()) return taken;
  Process alone(link.system(), {user.path}, Depth::kFiles);
  ObjectId found = alone.provider_of(0, soname);
  return found == kNoObject ? "" : alone[found].path;
}

void offer_newer_copy(const LinkContext& c, const Input& user, const std::string& taken,
                      const SymbolVersion& version, Diagnosis& diagnosis) {
  const System& system = c.link.system();
  Strings copies;
  Process alone(system, {user.path}, Depth::kFiles);
  for (const Candidate& candidate : alone.all_candidates(0, version.file)) copies.push_back(candidate.path);
  for (const std::string& folder : likely_library_folders(c.link))
    copies.push_back(join_path(folder, version.file));
  for (const std::string& copy : copies) {
    const ElfFile* file = system.elf(copy);
    if (!file || file->architecture() != c.link.architecture() ||
        !file->symbols().defines_version(version.name))
      continue;
    diagnosis.add_fact("newer", copy + " has that version");
    auto input = std::ranges::find(c.link.inputs(), taken, &Input::path);
    Strings replaced =
        input == c.link.inputs().end() ? Strings() : c.command->replacing(input->written, {as_operand(copy)});
    diagnosis.offer(relink(fmt::format("link `{}`, and see that it is also the one loaded", copy),
                           replaced.empty() ? c.command->appending({as_operand(copy)}) : replaced));
    return;
  }
  diagnosis.advise(
      fmt::format("link a newer `{}`, or rebuild `{}` against this one", version.file, base_name(user.path)));
}

}  // namespace

void find_missing_versions(LinkContext& c) {
  if (!c.complaints) return;
  std::map<std::string, size_t> by_copy;
  std::erase_if(c.complaints->undefined, [&](const std::string& symbol) {
    auto wanted = c.complaints->versions.find(symbol);
    for (const Input& user : c.link.inputs()) {
      if (wanted == c.complaints->versions.end() || !user.shared) continue;
      const auto& needed = user.shared->symbols().needed_versions();
      auto version = std::ranges::find(needed, wanted->second, &SymbolVersion::name);
      if (version == needed.end()) continue;
      std::string taken = copy_in_link(c.link, user, version->file);
      const ElfFile* file = c.link.system().elf(taken);
      if (!file || file->symbols().defines_version(version->name)) continue;
      if (by_copy.try_emplace(taken, c.found.size()).second) {
        c.found.push_back({Code::kVersionMissing, Severity::kError,
                           fmt::format("`{}` needs `{}` at version {}, which `{}` lacks", user.path,
                                       demangle(symbol), version->name, taken),
                           taken});
        offer_newer_copy(c, user, taken, *version, c.found.back());
      }
      c.found[by_copy[taken]].subjects.push_back({Subject::kSymbol, symbol});
      return true;
    }
    return false;
  });
}

}  // namespace ldproof::linking
