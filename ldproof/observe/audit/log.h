// Appends records to the log. Each is opened, written once and closed: a descriptor that stayed open could be
// reused by the program, and the records would land in its files.
#pragma once

#include <fcntl.h>
#include <sys/uio.h>
#include <time.h>

#include "observe/audit/freestanding.h"
#include "observe/audit/protocol.h"

namespace ldproof::audit {

// Volatile, since ldproof changes the bytes after the compiler saw them.
inline volatile Settings settings = {LDPROOF_SETTINGS_MAGIC, 0, 0, 0, {}};

struct Stream {
  long pid;
  uint64_t id;
  int64_t written;
};
inline Stream stream;

class Message {
 public:
  static constexpr int kMostStrings = 160;

  explicit Message(Record::Kind kind, int64_t a = 0, int64_t b = 0, int64_t c = 0)
      : record_{sizeof(Record), kind, 0, 0, 0, a, b, c} {}

  Message& add(const char* text) {
    if (count_ == kMostStrings) return *this;
    if (!text) text = "";
    pieces_[++count_] = {const_cast<char*>(text), length(text) + 1};
    record_.size += pieces_[count_].iov_len;
    return *this;
  }

  // Only the variables that bear on loading or on the report; the rest may hold secrets.
  Message& add_variables(char* const* variables) {
    static const char kPrefixes[][16] = {
        "LD_", "GLIBC_TUNABLES=", "PATH=", "CONDA_PREFIX=", "CUDA_", "NCCL_"};
    for (const auto& prefix : kPrefixes)
      for (char* const* entry = variables; entry && *entry; ++entry)
        if (after(*entry, prefix)) add(*entry);
    return *this;
  }

  // Changes no state, which makes it safe in the child of a vfork.
  void write() {
    record_.stream = stream.id;
    record_.pid = call(SYS_getpid);
    record_.thread = call(SYS_gettid);
    pieces_[0] = {&record_, sizeof record_};
    long log = call(SYS_openat, AT_FDCWD, settings.log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log < 0) return;
    call(SYS_writev, log, pieces_, count_ + 1);
    call(SYS_close, log);
  }

  // A forked child goes on in a stream of its own, which names the point where it left its parent's.
  void send() {
    if (long pid = call(SYS_getpid); pid != stream.pid) {
      Stream parent = stream;
      timespec now = {};
      call(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
      stream = {pid, static_cast<uint64_t>(pid) << 42 ^ (now.tv_sec * 1000000000 + now.tv_nsec), 0};
      if (parent.pid)
        Message(Record::kFork, call(SYS_getppid), static_cast<int64_t>(parent.id), parent.written).write();
    }
    __atomic_add_fetch(&stream.written, 1, __ATOMIC_RELAXED);
    write();
  }

 private:
  Record record_;
  int count_ = 0;
  iovec pieces_[kMostStrings + 1];
};

struct PathBuffer {
  char text[4096];

  const char* working_directory() { return call(SYS_getcwd, text, sizeof text) > 0 ? text : ""; }
  const char* own_program() {
    long size = call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", text, sizeof text - 1);
    text[size > 0 ? size : 0] = 0;
    return text;
  }
};

constexpr int kMostArguments = 64;

}  // namespace ldproof::audit
