// The audit module's log, as the loads of each process image.
#pragma once

#include "loader/process.h"

namespace ldproof {

// The start of a program, one dlopen, or the unloading of one object.
struct Episode {
  enum Kind { kStart, kOpen, kClose, kOtherNamespace };

  Kind kind = kOpen;
  int64_t sequence = 0;  // the stream's record at which it took effect
  OpenCall call;         // for kClose and kOtherNamespace, only the name: a path
  Witness witness;
};

// What one process ran between an exec or a fork and its next exec.
struct Image {
  int pid = 0;
  int parent_pid = 0;
  std::string program, cwd;
  Strings argv;
  Environment environment;
  // For a fork: the parent's place in the list, and its last sequence that the child inherited.
  std::optional<size_t> forked_from;
  int64_t forked_at = 0;
  bool is_hooked = false;
  std::vector<Episode> episodes;
};

// A program that an observed process was about to run.
struct ExecCall {
  int pid = 0;
  bool spawns = false;  // as a new child of `pid`
  bool searches_path = false;
  std::string program, cwd;
  Strings argv;
  Environment environment;
};

struct AuditLog {
  std::vector<Image> images;
  std::vector<ExecCall> execs;
  bool is_damaged = false;  // cut short, as by a full disk
};

AuditLog parse_audit_log(std::string_view bytes);

}  // namespace ldproof
