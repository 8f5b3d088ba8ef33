#include "inspect/targets.h"

#include <fmt/core.h>
#include <set>

#include "base/error.h"
#include "base/path.h"
#include "imports/python_layout.h"

namespace ldproof {
namespace {

Target::Kind kind_of(const ElfFile& file, const std::string& path) {
  if (file.is_program()) return Target::kProgram;
  try {
    return is_extension_module(file, path) ? Target::kModule : Target::kLibrary;
  } catch (const Malformed&) {
    return Target::kLibrary;  // loading it reports the damage
  }
}

// Caches, other environments, link-time copies and debug files: nothing here is loaded from where it lies.
bool is_out_of_use(const FileSystem& files, const std::string& parent, const std::string& name) {
  if (any_glob_matches("__pycache__ .git .debug conda-meta *.dist-info stubs sysroot", name)) return true;
  if (parent == "/") return any_glob_matches("proc sys dev", name);
  return any_glob_matches("pkgs envs include", name) &&
         (name == "include" || files.is_folder(parent + "/conda-meta"));
}

// Links to folders are not followed: they repeat what is there anyway, or lead out of the tree.
Strings find_native_files(const FileSystem& files, const std::string& top) {
  Strings found;
  for (Strings level = {top}; !level.empty();) {
    std::vector<Strings> folders(level.size()), candidates(level.size());
    parallel_for(level.size(), [&](size_t i) {
      for (const FolderEntry& entry : files.list(level[i])) {
        if (entry.kind == FolderEntry::kFolder && !is_out_of_use(files, level[i], entry.name))
          folders[i].push_back(join_path(level[i], entry.name));
        bool is_library = LibraryName(entry.name).is_library;
        if (entry.kind == FolderEntry::kFolder || (entry.kind != FolderEntry::kFile && !is_library) ||
            (!is_library && contains(entry.name, ".") && !contains(level[i], "/bin")))
          continue;
        std::string path = join_path(level[i], entry.name);
        if (is_library ? entry.kind == FolderEntry::kFile || !is_under(files.realpath(path), top)
                       : !contains(path, "/share/") && (files.status(path).mode & 0111) &&
                             has_elf_magic(files.head(path, 4)))
          candidates[i].push_back(path);
      }
    });
    level.clear();
    for (const Strings& some : folders) level.insert(level.end(), some.begin(), some.end());
    for (const Strings& some : candidates) found.insert(found.end(), some.begin(), some.end());
  }
  return found;
}

}  // namespace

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
        {file, reads_symbols || binary.elf->is_program() ? kind_of(*binary.elf, file) : Target::kLibrary,
         true, file == given ? "" : given});
  }
}

void Targets::add_folder(const Machine& machine, const std::string& folder, bool compare_hashes) {
  std::string top = machine.files.realpath(folder);
  add_found(machine, find_native_files(machine.files, top));
  add_listed_files(machine, top, compare_hashes);
}

void Targets::add_found(const Machine& machine, const Strings& paths) {
  std::vector<Target::Kind> kinds(paths.size());
  parallel_for(paths.size(), [&](size_t i) {
    if (const ElfFile* file = machine.system.elf(paths[i])) kinds[i] = kind_of(*file, paths[i]);
  });
  std::set<std::string> seen;
  for (size_t i = 0; i < paths.size(); ++i) {
    const Binary& binary = machine.system.binary(paths[i]);
    if (!seen.insert(machine.files.realpath(paths[i])).second ||
        machine.files.status(paths[i]).error == ENOENT)
      continue;
    if (!binary.mapping) {
      gaps.push_back({Gap::kUnreadable, paths[i], binary.problem});
    } else if (!binary.elf) {
      lone_files.push_back({FileEvidence::kFoundNotElf, paths[i]});
    } else if (binary.elf->dynamic().present &&
               (!binary.elf->is_program() || !binary.elf->interpreter().empty())) {
      files.push_back({paths[i], kinds[i]});
    }
  }
}

void Targets::add_listed_files(const Machine& machine, const std::string& folder, bool compare_hashes) {
  for (const Database* database : machine.packages.databases_around(folder)) {
    std::vector<Claim> claims = database->libraries();
    std::erase_if(claims, [&](const Claim& claim) {
      return !is_under(claim.path, folder) || (!claim.size && machine.files.link_target(claim.path));
    });
    for (const Claim& claim : claims)
      lone_files.push_back({FileEvidence::kListed, claim.path, compare_hashes});
  }
}

}  // namespace ldproof
