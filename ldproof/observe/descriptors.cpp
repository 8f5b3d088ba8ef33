#include "observe/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <numeric>

#include "base/text.h"

namespace ldproof {
namespace {

std::optional<std::vector<int>> list_descriptors(const std::string& folder) {
  DIR* stream = opendir(folder.c_str());
  if (!stream) return std::nullopt;
  std::vector<int> numbers;
  while (const dirent* entry = readdir(stream))
    if (auto number = parse_number(entry->d_name)) numbers.push_back(static_cast<int>(*number));
  closedir(stream);
  return numbers;
}

// All that ldproof opens itself is closed on exec.
std::vector<int> inherited_descriptors() {
  std::vector<int> likely(1024);
  std::iota(likely.begin(), likely.end(), 0);
  std::vector<int> numbers = list_descriptors("/proc/self/fd").value_or(likely);
  std::erase_if(numbers, [](int number) { return fcntl(number, F_GETFD) != 0; });
  return numbers;
}

void close_or_blank(int number) {
  Descriptor null(number <= STDERR_FILENO ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1);
  if (null) {
    dup2(null.get(), number);
  } else {
    close(number);
  }
}

}  // namespace

void plug_standard_streams() {
  for (int number = 0; number <= STDERR_FILENO; ++number)
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
}

std::vector<int> descriptors_of(const std::string& path) {
  struct stat wanted = {};
  if (stat(path.c_str(), &wanted) != 0) return {};
  std::vector<int> numbers = inherited_descriptors();
  std::erase_if(numbers, [&](int number) {
    struct stat file = {};
    return fstat(number, &file) != 0 || file.st_dev != wanted.st_dev || file.st_ino != wanted.st_ino;
  });
  return numbers;
}

void close_inherited(const std::vector<int>& kept) {
  for (int number : inherited_descriptors())
    if (!has(kept, number)) close_or_blank(number);
}

void ErrorStream::start_following() {
  struct stat file = {};
  if (fstat(STDERR_FILENO, &file) != 0 || !(S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode))) return;
  device_ = file.st_dev;
  inode_ = file.st_ino;
}

void ErrorStream::follow(int job) {
  if (!needs_following()) return;
  std::string folder = fmt::format("/proc/{}/fd", job);
  // What may not be looked at could be the stream.
  auto may_be_it = [&](int number) {
    struct stat file = {};
    if (stat(fmt::format("{}/{}", folder, number).c_str(), &file) != 0) return errno != ENOENT;
    return file.st_dev == device_ && file.st_ino == inode_;
  };
  bool is_held = may_be_it(STDERR_FILENO);
  if (!is_held) {
    auto numbers = list_descriptors(folder);
    // A process that is ending, or whose first thread has, shows no descriptors and no program.
    char byte = 0;
    is_held = !numbers || std::ranges::any_of(*numbers, may_be_it) ||
              readlink(fmt::format("/proc/{}/exe", job).c_str(), &byte, 1) < 0;
  }
  // Many programs close their streams just before they exit.
  constexpr int kEnoughMisses = 3;
  misses_ = is_held ? 0 : misses_ + 1;
  if (misses_ == kEnoughMisses) release();
}

void ErrorStream::release() {
  if (!needs_following()) return;
  place_.emplace(open("/proc/self/fd/2", O_PATH | O_CLOEXEC));
  close_or_blank(STDERR_FILENO);
  is_released_ = true;
}

void ErrorStream::regain() {
  if (!place_ || !*place_) return;
  Descriptor pipe(
      open(fmt::format("/proc/self/fd/{}", place_->get()).c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  if (pipe && fcntl(pipe.get(), F_SETFL, 0) == 0) dup2(pipe.get(), STDERR_FILENO);
}

}  // namespace ldproof
