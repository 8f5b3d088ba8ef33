// What `run` must know about a job's ranks: how each ended, and a rank that a process gave itself.
#pragma once

#include <sys/wait.h>

#include "observe/audit/hooks.h"
#include "observe/audit/stderr_tail.h"

namespace ldproof::audit {

// A child cannot log its own end by a signal or by _exit, so its parent does. A fork that only waits is not
// worth a stream.
inline int log_ended_child(int child, const int* status) {
  if (child > 0 && status && !is_confined && (WIFEXITED(*status) || WIFSIGNALED(*status)))
    write_record({Record::kChildEnded, child, *status}, call(SYS_getpid), no_strings);
  return child;
}

inline int logged_waitpid(int pid, int* status, int options) {
  auto real = reinterpret_cast<decltype(&logged_waitpid)>(real_function[kWaitpid]);
  return log_ended_child(real(pid, status, options), status);
}

inline int logged_wait3(int* status, int options, void* usage) {
  auto real = reinterpret_cast<decltype(&logged_wait3)>(real_function[kWait3]);
  return log_ended_child(real(status, options, usage), status);
}

inline int logged_wait4(int pid, int* status, int options, void* usage) {
  auto real = reinterpret_cast<decltype(&logged_wait4)>(real_function[kWait4]);
  return log_ended_child(real(pid, status, options, usage), status);
}

// Ray's workers and those of torch.multiprocessing get their rank only once they run.
inline void log_variable(const char* entry, const char* value) {
  if (entry && !is_confined && is_rank_variable(entry))
    send({Record::kVariable}, [&](Writer& out) { out.add(entry).add(value); });
}

}  // namespace ldproof::audit
