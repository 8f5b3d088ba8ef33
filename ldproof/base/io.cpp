#include "base/io.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"

namespace ldproof {
namespace {

void create_folders(const std::string& folder) {
  if (access(folder.c_str(), F_OK) == 0 || folder == "." || folder == "/") return;
  create_folders(dir_name(folder));
  if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) throw_system_error(folder, errno);
}

// A name such as /dev/stdout stands for a stream, also when the shell has sent that to a regular file.
bool write_to_stream(const std::string& path, const struct stat& target, std::string_view content) {
  for (int own : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat stream = {};
    if (fstat(own, &stream) != 0 || stream.st_dev != target.st_dev || stream.st_ino != target.st_ino)
      continue;
    write_descriptor(own, content, path);
    return true;
  }
  if (S_ISREG(target.st_mode) && !is_under(path, "/dev/fd") && !is_under(path, "/proc/self/fd")) return false;
  Descriptor stream(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!stream) throw_system_error(path, errno);
  write_descriptor(stream.get(), content, path);
  return true;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void throw_system_error(const std::string& path, int error) { throw FileError(path, std::strerror(error)); }

std::string read_descriptor(int descriptor, const std::string& name, size_t limit) {
  auto refuse = [&] { throw FileError(name, fmt::format("larger than {} MB", limit >> 20)); };
  std::string content;
  if (struct stat status = {}; fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
    if (static_cast<uint64_t>(status.st_size) > limit) refuse();
    content.reserve(status.st_size);
  }
  char buffer[65536];
  while (true) {
    ssize_t count = read(descriptor, buffer, sizeof buffer);
    if (count == 0) return content;
    if (count < 0 && errno != EINTR) throw_system_error(name, errno);
    if (count > 0) content.append(buffer, count);
    if (content.size() > limit) refuse();
  }
}

Descriptor open_input(const std::string& path) {
  // Opening without blocking makes a FIFO that has no writer read as empty.
  int number = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (number < 0) throw_system_error(path, errno);
  if (path != "-") fcntl(number, F_SETFL, 0);
  return Descriptor(number);
}

std::string read_input(const std::string& path) {
  return read_descriptor(open_input(path).get(), path == "-" ? "standard input" : path);
}

std::string read_text_input(const std::string& path) { return decode_lines(read_input(path)); }

void write_descriptor(int descriptor, std::string_view content, const std::string& name) {
  while (!content.empty()) {
    ssize_t count = write(descriptor, content.data(), content.size());
    if (count < 0 && errno != EINTR) throw_system_error(name, errno);
    if (count > 0) content.remove_prefix(count);
  }
}

void write_atomically(const std::string& path, std::string_view content) {
  struct stat earlier = {};
  bool exists = stat(path.c_str(), &earlier) == 0;
  if (exists && write_to_stream(path, earlier, content)) return;
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file sizes is then an error like a full disk
  std::unique_ptr<char, decltype(&free)> resolved(realpath(path.c_str(), nullptr), free);
  std::string target = resolved ? resolved.get() : path;
  create_folders(dir_name(target));
  std::string temporary = join_path(dir_name(target), ".ldproof-XXXXXX");
  Descriptor file(mkostemp(temporary.data(), O_CLOEXEC));
  if (!file) throw_system_error(path, errno);
  try {
    mode_t mask = umask(0);
    umask(mask);
    fchmod(file.get(), exists ? earlier.st_mode & 0777 : 0666 & ~mask);
    write_descriptor(file.get(), content, path);
    if (fdatasync(file.get()) != 0 && errno != EINVAL) throw_system_error(path, errno);
    if (rename(temporary.c_str(), target.c_str()) != 0) throw_system_error(path, errno);
  } catch (const InputError&) {
    unlink(temporary.c_str());
    throw;
  }
}

}  // namespace ldproof
