// What the audit module and ldproof agree on. Both sides are built together, so none of it is a stored
// format.
#pragma once

#include <stdint.h>

namespace ldproof::audit {

// ldproof fills this in before it writes the module out, so the module needs no environment variable.
struct Settings {
  char magic[24];
  int64_t tls_base;  // the tunable's value for a program without TLS; see Note [Static TLS under audit]
  int32_t can_tune_tls;
  int32_t hooks_calls;
  char log_path[1024];
};
#define LDPROOF_SETTINGS_MAGIC "ldproof-audit-settings"

// The leading zeros mark the setting as ours, so that it can be left out of the report.
#define LDPROOF_TLS_SETTING "glibc.rtld.optional_static_tls=0x00"

// A record is this header and then NUL-terminated strings, appended in one write.
struct Record {
  enum Kind : uint32_t {
    kStart,       // a: parent pid, b: argument count; program, cwd, arguments..., variables...
    kFork,        // a: parent pid, b: parent's stream, c: how many records the parent had written
    kRestart,     // this image is about to run itself again; forget it
    kRequest,     // name, requester, cwd
    kOpen,        // a: load address, b: LA_SER_* of the place that had it, c: namespace; path
    kClose,       // a: load address; path
    kConsistent,  // all files of the current load are mapped
    kMain,        // start-up is over
    kHooked,      // dlopen is redirected from here on
    kDlopen,      // a: mode, b: return address; name, cwd
    kDlerror,     // text
    kDlclose,
    kExec,  // a: whether PATH is searched, b: argument count, c: whether it spawns; as for kStart
  };
  uint32_t size;
  Kind kind;
  uint64_t stream;  // one for each exec and each fork
  int32_t pid;
  int32_t thread;
  int64_t a, b, c;
};

}  // namespace ldproof::audit
