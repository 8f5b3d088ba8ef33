#include "base/mapped_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <sys/resource.h>
#include <atomic>
#include <csignal>
#include <mutex>
#include <unordered_set>

#include "base/error.h"
#include "base/io.h"

namespace ldproof {
namespace {

const uintptr_t kPageSize = getpagesize();
std::atomic<const char*> lost_address{nullptr};

struct Mappings {
  std::mutex mutex;
  std::unordered_set<const MappedFile*> live;
  std::string shrunk;

  void blame_if_lost(const MappedFile& file) {
    std::string_view content = file.content();
    if (lost_address >= content.data() && lost_address < content.data() + content.size())
      shrunk = file.name();
  }
};

Mappings& mappings() {
  static auto* all = new Mappings;  // outlives every static that holds a file
  return *all;
}

void* page_of(const void* address) {
  return reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(address) & ~(kPageSize - 1));
}

// See Note [Mapped files].
void on_lost_page(int signal_number, siginfo_t* info, void*) {
  constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
  if (info->si_code == BUS_ADRERR &&
      mmap(page_of(info->si_addr), kPageSize, PROT_READ, kFlags, -1, 0) != MAP_FAILED) {
    lost_address = static_cast<const char*>(info->si_addr);
    return;
  }
  signal(signal_number, SIG_DFL);
  raise(signal_number);
}

void guard_against_lost_pages() {
  static std::once_flag once;
  std::call_once(once, [] {
    struct sigaction action = {};
    action.sa_sigaction = on_lost_page;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, nullptr);
  });
}

// Under `ulimit -v`, one large file must not take the room that the rest of the work needs.
bool leaves_room(size_t size) {
  constexpr size_t kSmall = 8 << 20, kReserve = 192 << 20;
  rlimit limit = {};
  if (size < kSmall || getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return true;
  void* trial = mmap(nullptr, size + kReserve, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return trial != MAP_FAILED && munmap(trial, size + kReserve) == 0;
}

}  // namespace

std::shared_ptr<const MappedFile> MappedFile::map(int descriptor, size_t size, std::string name) {
  guard_against_lost_pages();
  if (!leaves_room(size))
    throw NoRoomToMap(name, "too large to map under the limit on address space (ulimit -v)");
  void* address = size ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : MAP_FAILED;
  if (address == MAP_FAILED) {  // /proc, and some FUSE file systems
    std::string content = read_descriptor(descriptor, name);
    return from_memory(std::move(content), std::move(name));
  }
  std::shared_ptr<MappedFile> file(new MappedFile(std::move(name)));
  file->content_ = {static_cast<const char*>(address), size};
  file->mapped_ = true;
  std::lock_guard lock(mappings().mutex);
  mappings().live.insert(file.get());
  return file;
}

std::shared_ptr<const MappedFile> MappedFile::from_memory(std::string content, std::string name) {
  std::shared_ptr<MappedFile> file(new MappedFile(std::move(name)));
  file->owned_ = std::move(content);
  file->content_ = file->owned_;
  return file;
}

std::shared_ptr<const MappedFile> MappedFile::open(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) throw_system_error(path, errno);
  if (!S_ISREG(status.st_mode)) throw InputError(fmt::format("`{}`: not a regular file", path));
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) throw_system_error(path, errno);
  return map(file.get(), status.st_size, path);
}

MappedFile::~MappedFile() {
  if (!mapped_) return;
  std::lock_guard lock(mappings().mutex);
  if (mappings().shrunk.empty()) mappings().blame_if_lost(*this);
  mappings().live.erase(this);
  munmap(const_cast<char*>(content_.data()), content_.size());
}

void MappedFile::scan(std::string_view part, size_t overlap,
                      const std::function<bool(std::string_view)>& visit) const {
  constexpr size_t kPiece = 4 << 20;
  for (size_t at = 0; at < part.size(); at += kPiece) {
    std::string_view piece = part.substr(at, kPiece + overlap);
    bool go_on = visit(piece);
    if (mapped_ && part.size() > kPiece) madvise(page_of(piece.data()), piece.size(), MADV_DONTNEED);
    if (!go_on) return;
  }
}

void throw_if_a_file_shrank() {
  if (!lost_address) return;
  std::lock_guard lock(mappings().mutex);
  for (const MappedFile* file : mappings().live)
    if (mappings().shrunk.empty()) mappings().blame_if_lost(*file);
  throw InputError(fmt::format("`{}`: the file shrank while it was read; try again", mappings().shrunk));
}

}  // namespace ldproof
