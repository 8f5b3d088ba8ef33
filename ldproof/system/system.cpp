#include "system/system.h"

#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/error.h"
#include "base/path.h"
#include "base/sha256.h"

namespace ldproof {

const Binary& System::binary(std::string_view path) const {
  auto read = [&] {
    Binary binary;
    try {
      binary.mapping = files.map(path);
      binary.elf = std::make_unique<ElfFile>(binary.mapping);
    } catch (const NoRoomToMap& error) {
      binary.problem = error.cause();
      binary.lacks_room = true;
    } catch (const FileError& error) {
      binary.problem = error.cause();
    }
    return binary;
  };
  const FileStatus& status = files.status(path);
  return status.is_file() ? binaries_.get(status.id, read) : unreadable_.get(std::string(path), read);
}

const LoaderProfile* System::profile(const std::string& interpreter) const {
  const ElfFile* loader = elf(interpreter);
  if (!loader) return nullptr;
  return &profiles_.get(interpreter, [&] { return read_loader_profile(files, *loader, interpreter); });
}

const LdCache& System::cache(const std::string& path) const {
  return caches_.get(path, [&] {
    try {
      return LdCache(files.map(path));
    } catch (const InputError&) {
      return LdCache();
    }
  });
}

const std::string& System::hash(std::string_view path) const {
  const Binary& file = binary(path);
  return hashes_.get(file.mapping ? files.status(path).id : FileId(),
                     [&] { return file.mapping ? sha256(*file.mapping) : ""; });
}

bool System::is_noexec(std::string_view path) const {
  // How an image happens to be mounted here says nothing about where it will run.
  if (!files.root().empty()) return false;
  // A bind mount can differ from the rest of its device, so a "yes" is confirmed for the very file.
  return noexec_devices_.get(files.status(path).id.device, [&] { return files.is_mounted_noexec(path); }) &&
         files.is_mounted_noexec(path);
}

bool System::runs_secure(std::string_view path) const {
  const FileStatus& status = files.status(path);
  std::string host_path = files.host_path(path);
  bool changes_user = (status.mode & S_ISUID) && status.owner != getuid();
  bool changes_group = (status.mode & S_ISGID) && (status.mode & S_IXGRP) && status.group != getgid();
  bool gains_capabilities =
      getuid() != 0 && getxattr(host_path.c_str(), "security.capability", nullptr, 0) > 0;
  if (!changes_user && !changes_group && !gains_capabilities) return false;
  struct statvfs mount = {};
  return statvfs(host_path.c_str(), &mount) != 0 || !(mount.f_flag & ST_NOSUID);
}

std::string System::find_program(const std::string& name, const Environment& environment,
                                 std::string_view cwd) const {
  if (contains(name, "/")) return name;
  for (auto folder :
       split(environment.contains("PATH") ? variable(environment, "PATH") : "/bin:/usr/bin", ":")) {
    std::string path = join_path(folder.empty() ? "." : folder, name);
    const FileStatus& status = files.status(join_path(cwd, path));
    if (status.is_file() && (status.mode & 0111)) return path;
  }
  return "";
}

std::string System::follow_scripts(std::string path, const Environment& environment) const {
  constexpr int kMostScripts = 5;  // the kernel's limit
  for (int depth = 0; depth < kMostScripts; ++depth) {
    std::string head = files.head(path, 256);
    if (!head.starts_with("#!")) break;
    auto line = words(std::string_view(head).substr(2, head.find('\n') - 2), " \t");
    if (line.empty()) break;
    path = line[0];
    if (base_name(path) != "env") continue;
    auto name = std::find_if(line.begin() + 1, line.end(),
                             [](auto word) { return !word.starts_with('-') && !contains(word, "="); });
    if (name == line.end()) break;
    if (std::string found = find_program(std::string(*name), environment); !found.empty()) path = found;
  }
  return path;
}

}  // namespace ldproof
