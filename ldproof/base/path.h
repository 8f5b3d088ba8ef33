// Paths as text. None of these touches the disk, so none may fold "..": see FileSystem::realpath.
#pragma once

#include <string>
#include <string_view>

namespace ldproof {

inline std::string base_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

inline std::string dir_name(std::string_view path) {
  size_t slash = path.rfind('/');
  if (slash == path.npos) return ".";
  return std::string(path.substr(0, slash ? slash : 1));
}

// An absolute `name` stands alone.
inline std::string join_path(std::string_view folder, std::string_view name) {
  if (folder.empty() || name.starts_with('/')) return std::string(name);
  std::string path;
  path.reserve(folder.size() + name.size() + 1);
  return path.append(folder).append(folder.ends_with('/') ? "" : "/").append(name);
}

// The same for all builds of one thing: libcore5.so and libcore7.so, or cu12/ops.so and cu13/ops.so.
inline std::string without_numbers(std::string_view path) {
  std::string rest;
  for (char c : path)
    if (c < '0' || c > '9') rest += c;
  return rest;
}

// As a command's argument, which must be taken neither for an option nor for a response file.
inline std::string as_operand(std::string_view path) {
  return (path.starts_with('-') || path.starts_with('@') ? "./" : "") + std::string(path);
}

inline bool is_under(std::string_view path, std::string_view folder) {
  if (folder.ends_with('/')) folder.remove_suffix(1);
  return path.starts_with(folder) && path.size() > folder.size() && path[folder.size()] == '/';
}

// The way from one real folder to another, as in "../lib"; "." for the same one.
inline std::string relative_path(std::string_view target, std::string_view from) {
  std::string common(from), up;
  while (target != common && !is_under(target, common) && common != "/" && common != ".") {
    common = dir_name(common);
    up = join_path(up, "..");
  }
  if (target == common) return up.empty() ? "." : up;
  return join_path(up, target.substr(common == "/" ? 1 : common.size() + 1));
}

// A shared library's file name in its parts: libcudnn.so.9.1 is {"libcudnn", "9.1"}.
struct LibraryName {
  std::string_view stem;
  std::string_view version;
  bool is_library = false;

  explicit LibraryName(std::string_view path) : stem(path.substr(path.rfind('/') + 1)) {
    std::string_view name = stem;
    size_t at = name.ends_with(".so") ? name.size() - 3 : name.rfind(".so.");
    if (at == name.npos) return;
    stem = name.substr(0, at);
    if (at + 3 < name.size()) version = name.substr(at + 4);
    is_library = version.empty() || (version[0] >= '0' && version[0] <= '9' && version.back() <= '9');
  }
  std::string_view major() const { return version.substr(0, version.find('.')); }
};

}  // namespace ldproof
