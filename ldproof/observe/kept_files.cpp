// An open descriptor outlives a rename or an unlink, but not a rewrite in place. A copy outlives all three,
// and is made of the files that are likely to meet one: those that were just built or unpacked.
#include "observe/kept_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <climits>

#include "base/error.h"
#include "base/text.h"

namespace ldproof {
namespace {

using audit::FileStamp;

bool still_is(int descriptor, const FileStamp& stamp) {
  struct stat file = {};
  return fstat(descriptor, &file) == 0 && FileStamp::of(file) == stamp;
}

// The process may have a root, mounts and descriptors of its own.
Strings ways_to(const std::string& path, int pid) {
  for (std::string_view own : {"/proc/self/fd/", "/dev/fd/"})
    if (path.starts_with(own)) return {fmt::format("/proc/{}/fd/{}", pid, path.substr(own.size()))};
  return {path, fmt::format("/proc/{}/root{}", pid, path)};
}

}  // namespace

FileStamp stamp_of(const std::string& path) {
  struct stat file = {};
  return stat(path.c_str(), &file) == 0 ? FileStamp::of(file) : FileStamp();
}

KeptFiles::KeptFiles() : start_(time(nullptr)) {
  constexpr rlim_t kForOtherWork = 128, kMostHeld = 16384;
  if (rlimit limit = {}; getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur > kForOtherWork)
    most_held_ = std::min(limit.rlim_cur - kForOtherWork, kMostHeld);
  if (Descriptor table(open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC)); table) {
    std::string text = read_descriptor(table.get(), "the table of mounts");
    for (std::string_view line : words(text, "\n"))
      first_mounts_.insert(parse_number(line.substr(0, line.find(' '))).value_or(0));
  }
}

// The job must still be able to unmount what it mounted. NFS and FUSE rename a file that is deleted while it
// is open, which would make the removal of its folder fail.
bool KeptFiles::may_hold(int descriptor) const {
  constexpr int64_t kFuse = 0x65735546, kCifs = 0xff534d42, kSmb2 = 0xfe534d42;
  struct statfs volume = {};
  if (held_ >= most_held_ || fstatfs(descriptor, &volume) != 0) return false;
  if (has(std::initializer_list<int64_t>{NFS_SUPER_MAGIC, V9FS_MAGIC, kFuse, kCifs, kSmb2}, volume.f_type))
    return false;
  struct statx file = {};
  bool knows_mount =
      statx(descriptor, "", AT_EMPTY_PATH, STATX_MNT_ID, &file) == 0 && (file.stx_mask & STATX_MNT_ID);
  return !knows_mount || first_mounts_.contains(file.stx_mnt_id);
}

void KeptFiles::keep(const FileStamp& stamp, const std::string& path, int pid) {
  constexpr size_t kMostFiles = 100'000, kMostCopied = 128 << 20;
  constexpr off_t kLargestNew = 32 << 20, kLargestRecent = 128 << 10;
  constexpr time_t kRecent = 3600;
  if (files_.size() >= kMostFiles || files_.contains(stamp.hash())) return;
  for (const std::string& way : ways_to(path, pid)) {
    struct stat file = {};
    if (stat(way.c_str(), &file) != 0 || !S_ISREG(file.st_mode) || FileStamp::of(file) != stamp) continue;
    auto opened = std::make_unique<Descriptor>(open(way.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!*opened || !still_is(opened->get(), stamp)) continue;
    File& kept = files_[stamp.hash()];
    total_size_ += file.st_size;
    kept.was_private = way != path;
    char target[PATH_MAX];
    ssize_t length = readlink(fmt::format("/proc/self/fd/{}", opened->get()).c_str(), target, sizeof target);
    if (length > 0 && file.st_nlink) kept.realpath.assign(target, length);
    bool is_new = file.st_ctime >= start_ - 1 && file.st_size <= kLargestNew;
    bool is_recent = file.st_mtime >= start_ - kRecent && file.st_size <= kLargestRecent;
    if ((is_new || is_recent) && copied_ + file.st_size <= kMostCopied) {
      std::string content(file.st_size, '\0');
      if (pread(opened->get(), content.data(), content.size(), 0) == file.st_size &&
          still_is(opened->get(), stamp)) {
        copied_ += content.size();
        kept.copy = MappedFile::from_memory(std::move(content), path);
      }
    }
    if (!kept.copy && may_hold(opened->get())) {
      kept.held = std::move(opened);
      ++held_;
    }
    return;
  }
}

std::shared_ptr<const MappedFile> KeptFiles::bytes(const FileStamp& stamp) const {
  auto found = files_.find(stamp.hash());
  if (found == files_.end()) return nullptr;
  const File& file = found->second;
  if (file.copy) return file.copy;
  try {
    // Only a link to it may have changed.
    if (stamp_of(file.realpath) == stamp) return MappedFile::open(file.realpath);
    if (!file.held || !still_is(file.held->get(), stamp)) return nullptr;
    return MappedFile::map(file.held->get(), lseek(file.held->get(), 0, SEEK_END), file.realpath);
  } catch (const InputError&) {
    return nullptr;
  }
}

bool KeptFiles::was_private(const FileStamp& stamp) const {
  auto found = files_.find(stamp.hash());
  return found != files_.end() && found->second.was_private;
}

std::string KeptFiles::realpath(const FileStamp& stamp) const {
  auto found = files_.find(stamp.hash());
  return found == files_.end() ? "" : found->second.realpath;
}

}  // namespace ldproof
