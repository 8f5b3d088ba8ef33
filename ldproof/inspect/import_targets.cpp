// From an import name to the native files behind it.
#include "base/path.h"
#include "imports/python_layout.h"
#include "inspect/targets.h"

namespace ldproof {
namespace {

// The extension, the source or the folder that `stem` stands for; empty if there is none.
std::string file_of_module(const FileSystem& files, const std::string& stem) {
  if (files.is_file(stem + "/__init__.py")) return stem;
  std::string folder = dir_name(stem), source;
  for (const FolderEntry& entry : files.list_starting_with(folder, base_name(stem) + ".")) {
    if (entry.name.ends_with(".so")) return join_path(folder, entry.name);
    if (entry.name == base_name(stem) + ".py") source = join_path(folder, entry.name);
  }
  if (source.empty() && files.is_folder(stem)) return stem;
  return source;
}

std::string find_top_level(const FileSystem& files, const ImportPath& path, const std::string& name) {
  for (const std::string& folder : path.folders)
    if (std::string found = file_of_module(files, join_path(folder, name));
        files.is_file(found) || files.is_file(found + "/__init__.py"))
      return found;
  return path.find_package(files, name);
}

}  // namespace

bool Targets::add_import(const Machine& machine, const std::string& name, const std::string& python,
                         const ImportPath& path) {
  const FileSystem& disk = machine.files;
  Strings pending = {name};
  for (size_t next = 0; next < pending.size(); ++next) {
    std::string inner = pending[next], top_name = inner.substr(0, inner.find('.'));
    std::string found = find_top_level(disk, path, top_name);
    std::string top = found.empty() ? "" : module_stem(disk.real_entry(found));
    if (disk.is_folder(found)) top = disk.realpath(found);
    inner.erase(0, top_name.size());
    std::ranges::replace(inner, '.', '/');
    if (!next && (found.empty() || (!inner.empty() && file_of_module(disk, top + inner).empty())))
      return false;
    // The standard library is the interpreter's own business.
    if (found.empty() || (next && disk.is_file(join_path(dir_name(top), "os.py")))) continue;

    ImportGraph::Reach reach = machine.imports.reach_of(top, top + inner);
    for (const std::string& other : reach.outer) add_unique(pending, other);
    if (!disk.is_folder(top)) {
      if (found.ends_with(".so")) add_found(machine, {found}, python);
      continue;
    }
    // A namespace holds several projects, of which an import loads only what it names.
    std::string folder = top;
    if (!disk.is_file(top + "/__init__.py") && disk.is_folder(top + inner)) folder = top + inner;
    if (!disk.is_file(top + "/__init__.py") && next) continue;
    Strings native = find_native_files(disk, {folder});
    // Of the rest, the sources do not show when they are loaded.
    std::erase_if(native, [&](const std::string& file) {
      const ElfFile* elf = machine.system.elf(file);
      if (elf && elf->is_program()) return true;
      return !reach.modules.contains(module_stem(file)) && !ModuleName(file).tag.empty() &&
             machine.imports.reliance_on(file) == Reliance::kOnDemand;
    });
    size_t first = files.size();
    add_found(machine, native, python);
    for (size_t i = first; !next && i < files.size(); ++i) files[i].is_of_named_import = true;
    add_listed_files(machine, folder, false);
  }
  return true;
}

}  // namespace ldproof
