#include "observe/module_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/path.h"

extern "C" const char ldproof_audit_module[], ldproof_audit_module_end[];

namespace ldproof {
namespace {

// The job's limit on file sizes is lifted for the write, as far as that is allowed.
class LiftedSizeLimit {
 public:
  LiftedSizeLimit() {
    getrlimit(RLIMIT_FSIZE, &before_);
    rlimit lifted = {before_.rlim_max, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &lifted);
  }
  LiftedSizeLimit(const LiftedSizeLimit&) = delete;
  LiftedSizeLimit& operator=(const LiftedSizeLimit&) = delete;
  ~LiftedSizeLimit() { setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_ = {};
};

void write_module(int descriptor, const std::string& path, audit::Settings settings) {
  std::string image(ldproof_audit_module, reinterpret_cast<uintptr_t>(ldproof_audit_module_end) -
                                              reinterpret_cast<uintptr_t>(ldproof_audit_module));
  path.copy(settings.module_path, sizeof settings.module_path - 1);
  image.replace(image.find(LDPROOF_SETTINGS_MAGIC), sizeof settings, reinterpret_cast<const char*>(&settings),
                sizeof settings);
  LiftedSizeLimit lifted;
  write_descriptor(descriptor, image, "the audit module");
}

}  // namespace

// Any user may load it, so that one whom the job turns into hears no complaint from the loader.
bool ModuleFile::write_into(std::string_view parent, const audit::Settings& settings) {
  constexpr size_t kLongestParent = 900;
  struct statvfs mount = {};
  if (!parent.starts_with('/') || parent.size() > kLongestParent ||
      parent.find_first_of(":$") != parent.npos || statvfs(std::string(parent).c_str(), &mount) != 0 ||
      (mount.f_flag & ST_NOEXEC))
    return false;
  std::string folder = join_path(parent, "ldproof-XXXXXX");
  if (!mkdtemp(folder.data())) return false;
  folder_ = folder;
  path_ = join_path(folder, LDPROOF_MODULE_NAME);
  try {
    Descriptor file(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400));
    if (!file) throw_system_error(path_, errno);
    write_module(file.get(), path_, settings);
    fchmod(file.get(), 0444);
    chmod(folder.c_str(), 0711);
    return true;
  } catch (const InputError&) {
    remove();
    folder_.clear();
    return false;
  }
}

ModuleFile::ModuleFile(const Environment& environment, const audit::Settings& settings) {
  // The job's own temporary folder comes last: it may need the room, or clean it.
  std::string_view own = variable(environment, "TMPDIR");
  std::vector<std::string_view> parents = {"/var/tmp", "/dev/shm", variable(environment, "XDG_RUNTIME_DIR"),
                                           "/tmp"};
  std::erase(parents, own);
  parents.push_back(own);
  for (std::string_view parent : parents)
    if (write_into(parent, settings)) return;
  in_memory_.emplace(memfd_create(LDPROOF_MODULE_NAME, MFD_CLOEXEC));
  if (!*in_memory_) throw_system_error("the audit module", errno);
  path_ = fmt::format("/proc/{}" LDPROOF_MEMORY_MARK "{}", getpid(), in_memory_->get());
  write_module(in_memory_->get(), path_, settings);
}

void ModuleFile::remove() const {
  if (folder_.empty()) return;
  unlink(path_.c_str());
  rmdir(folder_.c_str());
}

bool is_audit_module(std::string_view path) {
  return path.ends_with(LDPROOF_MODULE_NAME) || glob_matches("/proc/*" LDPROOF_MEMORY_MARK "*", path);
}

}  // namespace ldproof
