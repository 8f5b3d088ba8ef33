#include "inspect/targets.h"

#include <fmt/core.h>
#include <set>

#include "base/error.h"
#include "base/path.h"
#include "imports/python_layout.h"
#include "system/folder_walk.h"

namespace ldproof {
namespace {

// Caches, other environments, link-time copies and debug files: nothing here is loaded from where it lies.
bool is_out_of_use(const FileSystem& files, const std::string& parent, const std::string& name) {
  if (any_glob_matches("__pycache__ .git .debug conda-meta *.dist-info stubs sysroot", name)) return true;
  if (parent == "/") return any_glob_matches("proc sys dev", name);
  return any_glob_matches("pkgs envs include", name) &&
         (name == "include" || files.is_folder(parent + "/conda-meta"));
}

bool may_be_native_file(const FileSystem& files, const std::string& folder, const FolderEntry& entry) {
  if (entry.kind == FolderEntry::kFolder) return false;
  if (LibraryName(entry.name).is_library)
    return entry.kind == FolderEntry::kFile || !files.is_folder(join_path(folder, entry.name));
  if (entry.kind != FolderEntry::kFile || (contains(entry.name, ".") && !contains(folder, "/bin")))
    return false;
  std::string path = join_path(folder, entry.name);
  if (contains(path, "/share/")) return false;
  const FileStatus& status = files.status(path);
  if (!(status.mode & 0111) || !status.size) return false;
  // One that cannot be read is kept, to be named.
  std::string head = files.head(path, 4);
  return head.empty() || has_elf_magic(head);
}

}  // namespace

Target::Kind kind_of_target(const ElfFile& file, const std::string& path) {
  if (file.is_program()) return Target::kProgram;
  try {
    return is_extension_module(file, path) ? Target::kModule : Target::kLibrary;
  } catch (const Malformed&) {
    return Target::kLibrary;  // loading it reports the damage
  }
}

Strings Targets::find_native_files(const FileSystem& files, const Strings& tops) {
  auto is_in_use = [&](const std::string& parent, const std::string& name) {
    return !is_out_of_use(files, parent, name);
  };
  Walk walk = walk_folders(files, tops, {.enters = is_in_use, .follows_links = true});
  std::ranges::move(walk.unreadable, std::back_inserter(unreadable));
  for (const std::string& link : walk.upward_links) gaps.push_back({Gap::kUpwardLink, link});
  std::vector<Strings> plain(walk.folders.size()), linked(walk.folders.size());
  parallel_for(walk.folders.size(), [&](size_t i) {
    std::string folder = files.realpath(walk.folders[i]);
    for (const FolderEntry& entry : files.list(folder))
      if (may_be_native_file(files, folder, entry))
        (entry.kind == FolderEntry::kFile ? plain : linked)[i].push_back(join_path(folder, entry.name));
  });
  // A link counts only where its file is not found under its own name.
  Strings found;
  for (const auto* kind : {&plain, &linked})
    for (const Strings& some : *kind) found.insert(found.end(), some.begin(), some.end());
  return found;
}

void Targets::add_named(const Machine& machine, const std::string& path, const Environment& environment,
                        bool reads_symbols) {
  // Like a shell, but a file in the working directory comes first.
  std::string given =
      machine.files.status(path).error == ENOENT ? machine.system.find_program(path, environment) : path;
  if (given.empty()) given = path;
  std::string file = machine.system.follow_scripts(given, environment);
  const Binary& binary = machine.system.binary(file);
  if (!binary.mapping)
    throw Malformed(given, file == given ? binary.problem
                                         : fmt::format("its interpreter `{}`: {}", file, binary.problem));
  if (!binary.elf) {
    if (!LibraryName(file).is_library && !has_elf_magic(binary.mapping->content()))
      throw Malformed(file, binary.problem);
    lone_files.push_back({FileEvidence::kNamedNotElf, file, true});
  } else if (binary.elf->header().type != ET_DYN && binary.elf->header().type != ET_EXEC) {
    throw Malformed(file, binary.elf->header().type == ET_REL
                              ? "an object file, which the linker reads and the loader does not"
                              : "neither a program nor a library");
  } else if (!binary.elf->dynamic().present &&
             (!binary.elf->is_program() || binary.elf->segment(PT_DYNAMIC))) {
    lone_files.push_back({FileEvidence::kNamedNotElf, file, true});
  } else {
    files.push_back(
        {file,
         reads_symbols || binary.elf->is_program() ? kind_of_target(*binary.elf, file) : Target::kLibrary,
         true, file == given ? "" : given});
  }
}

void Targets::add_folder(const Machine& machine, const std::string& folder, bool compare_hashes) {
  std::string top = machine.files.realpath(folder);
  add_found(machine, find_native_files(machine.files, {top}));
  add_listed_files(machine, top, compare_hashes);
}

void Targets::add_reach_of(const Machine& machine, const std::string& python, const ImportPath& path) {
  if (machine.system.elf(python)) add_found(machine, {python});
  // A source tree also holds build folders and other environments; only its packages are imported.
  Strings packages, modules;
  auto add = [&](const std::string& place) {
    if (machine.files.is_file(place + "/__init__.py")) packages.push_back(place);
    if (!ModuleName(place).module.empty()) modules.push_back(place);
  };
  for (const std::string& folder : path.editable_folders)
    for (const FolderEntry& entry : machine.files.list(folder)) add(join_path(folder, entry.name));
  for (const auto& [name, place] : path.mapped) add(place);
  add_found(machine, modules, python);
  add_found(machine, find_native_files(machine.files, packages), python);
}

void Targets::add_found(const Machine& machine, const Strings& paths, const std::string& python) {
  std::vector<Target::Kind> kinds(paths.size());
  parallel_for(paths.size(), [&](size_t i) {
    if (const ElfFile* file = machine.system.elf(paths[i])) kinds[i] = kind_of_target(*file, paths[i]);
  });

  for (size_t i = 0; i < paths.size(); ++i) {
    const Binary& binary = machine.system.binary(paths[i]);
    if (!found_.insert(machine.files.realpath(paths[i])).second ||
        machine.files.status(paths[i]).error == ENOENT)
      continue;
    if (!binary.mapping) {
      unreadable.emplace_back(FileError(paths[i], binary.problem).what());
    } else if (!binary.elf) {
      lone_files.push_back({FileEvidence::kFoundNotElf, paths[i]});
    } else if (binary.elf->dynamic().present &&
               (!binary.elf->is_program() || !binary.elf->interpreter().empty())) {
      files.push_back({.path = paths[i], .kind = kinds[i], .python = python});
    }
  }
}

void Targets::add_listed_files(const Machine& machine, const std::string& folder, bool compare_hashes) {
  for (const Database* database : machine.packages.databases_around(folder)) {
    for (const Claim& claim : database->libraries()) {
      // A link is no file of its own to compare, but two packages may each want it to lead elsewhere.
      bool is_only_a_link = !claim.size && machine.files.link_target(claim.path) &&
                            machine.packages.entry_claims(claim.path).size() < 2;
      if (is_under(claim.path, folder) && !is_only_a_link)
        lone_files.push_back({FileEvidence::kListed, claim.path, compare_hashes});
    }
  }
}

}  // namespace ldproof
