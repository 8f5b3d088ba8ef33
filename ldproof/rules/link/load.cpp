// The linker finds libraries by -L, and the loader never hears of those folders.
#include <fmt/core.h>

#include "base/path.h"
#include "loader/process.h"
#include "rules/link/link_context.h"

namespace ldproof::linking {
namespace {

const Input* linked_as(const Link& link, std::string_view name) {
  for (const Input& input : link.inputs())
    if (input.shared && input.shared->needed_name() == name) return &input;
  return nullptr;
}

bool is_same_build(const Object& loaded, const Input& linked) {
  return loaded.elf == linked.shared || !loaded.elf ||
         (!linked.shared->build_id().empty() && loaded.elf->build_id() == linked.shared->build_id());
}

// A folder that shares no more than "/" with the output will not move with it.
std::string run_path_entry(const std::string& folder, const std::string& output_folder) {
  auto top_of = [](const std::string& path) { return path.substr(0, path.find('/', 1)); };
  if (top_of(folder) != top_of(output_folder)) return folder;
  std::string way = relative_path(folder, output_folder);
  return way == "." ? "$ORIGIN" : "$ORIGIN/" + way;
}

}  // namespace

void find_load_trouble(LinkContext& c) {
  const LinkLine& line = c.link.line();
  if (!c.output || c.output->architecture() != host_architecture()) return;
  const System& system = *c.evidence.with_output;
  const auto& needs = c.output->dynamic().dependencies;
  if (std::ranges::all_of(needs, [](const Dependency& need) {
        return is_runtime_file(need.name) && !contains(need.name, "cuda");
      }))
    return;

  // Without the environment: LD_LIBRARY_PATH at link time says nothing about where the output will run.
  Process process(system, {line.output}, Depth::kFiles);
  Strings names, entries;
  Diagnosis diagnosis{.code = Code::kLibraryShadowed, .severity = Severity::kNote, .culprit = line.output};
  for (const Need& need : process[0].needs) {
    const Input* input = linked_as(c.link, need.name);
    if (!input ||
        (need.object != kNoObject && (input->is_runtime || is_same_build(process[need.object], *input))))
      continue;
    std::string folder = system.files.realpath(dir_name(input->path));
    // A stub stands in for a driver's library, and must never be on a run path.
    if (base_name(folder) == "stubs") continue;
    if (!system.files.is_file(join_path(folder, need.name)))
      folder = dir_name(system.files.realpath(input->path));
    names.push_back("`" + need.name + "`");
    add_unique(entries, run_path_entry(folder, system.files.realpath(dir_name(line.output))));
    if (need.object == kNoObject) diagnosis.code = Code::kLibraryMissing;
    diagnosis.add_fact("", fmt::format("{} was linked from {}; the loader finds {}", need.name, input->path,
                                       need.object == kNoObject ? "none" : process[need.object].path));
    if (!system.files.is_file(join_path(folder, need.name)))
      diagnosis.add_fact("",
                         fmt::format("no file in {} has that name, which is its SONAME: add a link", folder));
  }
  if (names.empty()) return;
  Strings added = c.command->for_linker({"-rpath", join(entries, ":")});
  diagnosis.message =
      fmt::format("`{}` has no run path to {}, and will {} without LD_LIBRARY_PATH; add `{}`", line.output,
                  some_of(names), diagnosis.code == Code::kLibraryMissing ? "not load" : "load another copy",
                  shell_line(added));
  diagnosis.offer(relink(fmt::format("add `{}`", shell_line(added)), c.command->appending(added)));
  c.found.push_back(std::move(diagnosis));
}

}  // namespace ldproof::linking
