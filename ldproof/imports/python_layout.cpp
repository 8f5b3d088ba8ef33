#include "imports/python_layout.h"

#include "base/path.h"

namespace ldproof {
namespace {

bool is_site_name(std::string_view folder) {
  return folder.ends_with("/site-packages") || folder.ends_with("/dist-packages");
}

bool holds_wheel_records(const FileSystem& files, const std::string& folder) {
  const auto& entries = files.list(folder);
  return std::any_of(entries.begin(), entries.end(),
                     [](const FolderEntry& entry) { return entry.name.ends_with(".dist-info"); });
}

}  // namespace

std::string site_folder_of(const FileSystem& files, const std::string& folder) {
  for (std::string above = folder; above.size() > 1; above = dir_name(above))
    if (is_site_name(above)) return above;
  // Listing the system's library folders would be slow, and pip --target does not go there.
  if (any_glob_matches("/usr/lib* /lib* /usr/bin* /usr/sbin*", folder) ||
      !environment_prefix_of(files, folder).empty())
    return "";
  constexpr int kDeepestInWheel = 5;
  std::string above = folder;
  for (int depth = 0; depth < kDeepestInWheel && dir_name(above).size() > 1; ++depth, above = dir_name(above))
    if (holds_wheel_records(files, above)) return above;
  return "";
}

std::string environment_prefix_of(const FileSystem& files, const std::string& folder) {
  for (std::string above = folder; above.size() > 1; above = dir_name(above))
    if (files.is_folder(above + "/conda-meta") || files.is_file(above + "/pyvenv.cfg")) return above;
  return "";
}

Strings site_folders(const FileSystem& files, const std::string& prefix) {
  Strings found;
  if (prefix.empty()) return found;
  for (const char* lib : {"lib", "lib64"}) {
    for (const FolderEntry& entry : files.list(join_path(prefix, lib))) {
      if (!entry.name.starts_with("python3") && !entry.name.starts_with("pypy3")) continue;
      for (const char* name : {"/site-packages", "/dist-packages"})
        if (const FileStatus& site = files.status(join_path(join_path(prefix, lib), entry.name + name));
            site.is_folder())
          add_unique(found, site.realpath);
    }
  }
  return found;
}

std::string interpreter_for(const FileSystem& files, const std::string& path) {
  std::string start = files.is_folder(path) ? files.realpath(path) : dir_name(files.real_entry(path));
  std::string prefix = environment_prefix_of(files, start);
  Strings choices;
  // PREFIX/lib/python3.11/... belongs to PREFIX/bin/python3.11.
  for (std::string above = start; above.size() > 1; above = dir_name(above)) {
    std::string name = base_name(above), owner = dir_name(dir_name(above));
    if (!name.starts_with("python3") || !base_name(dir_name(above)).starts_with("lib")) continue;
    choices.push_back(join_path(owner, "bin/" + name));
    if (prefix.empty()) choices.push_back("/usr/bin/" + name);  // for /usr/local and ~/.local
    break;
  }
  if (!prefix.empty()) choices.insert(choices.end(), {prefix + "/bin/python3", prefix + "/bin/python"});
  for (const std::string& choice : choices)
    if (files.is_file(choice)) return choice;
  return "";
}

ModuleName::ModuleName(std::string_view path) {
  std::string name = base_name(path);
  if (!name.ends_with(".so")) return;
  name.resize(name.size() - 3);
  size_t dot = name.find('.');
  module = name.substr(0, dot);
  if (dot != name.npos) tag = name.substr(dot + 1);
  if (module == "__init__") module = base_name(dir_name(path));
}

bool exports_entry_point(const ElfFile& file, std::string_view prefix, const std::string& module) {
  if (std::ranges::all_of(module, [](unsigned char c) { return c < 0x80; }))
    return file.symbols().find(std::string(prefix) + "_" + module).has_value();
  return std::ranges::any_of(file.symbols().exports(), [&](const Symbol& symbol) {
    return symbol.name.starts_with(std::string(prefix) + "U_");
  });
}

bool is_extension_module(const ElfFile& file, std::string_view path) {
  std::string module = ModuleName(path).module;
  return !module.empty() &&
         (exports_entry_point(file, "PyInit", module) || exports_entry_point(file, "PyModExport", module));
}

}  // namespace ldproof
