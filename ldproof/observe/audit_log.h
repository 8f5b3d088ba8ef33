// The audit module's log, as the loads of each process image.
#pragma once

#include "loader/process.h"
#include "observe/audit/protocol.h"

namespace ldproof {

// What lay at a path when the loader came to it.
struct SeenFile {
  std::string path;  // absolute
  audit::FileStamp stamp;
  bool is_mapped = false;
};

// The start of a program, one dlopen, or the unloading of one object.
struct Episode {
  enum Kind { kStart, kOpen, kClose, kOtherNamespace };

  Kind kind = kOpen;
  int64_t sequence = 0;  // the stream's record at which it took effect
  OpenCall call;         // for kClose and kOtherNamespace, only the name: a path
  Witness witness;
  std::vector<SeenFile> files;  // those mapped, and the candidates of a search that mapped none
  // Nothing followed on its thread. Where it opened nothing, it may have failed or may not have got that far.
  bool is_open_ended = false;
};

// Equal for episodes that did the same with the same files.
uint64_t fingerprint(const Episode& episode);

struct CapturedCrash {
  int signal = 0, sender = 0, pid = 0;
  audit::CrashState state = {};
  std::string stack;
  std::map<std::string, uint64_t> biases;  // the load address of each object, by the loader's name for it
  uint64_t site = 0;                       // equal for crashes at one place in one file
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
  bool ran_another_program = false;  // by exec
  bool ended_well = false;           // known to have exited with 0
  std::optional<int> exit_status;
  std::optional<int> reaped_status;  // as its parent learnt it, and a shell would report it
  Environment later_variables;       // those of kRankVariables that it set for itself
  size_t images_at_exit = 0;         // how many had begun by then
  std::vector<Episode> episodes;
  // The last 8 KB that it wrote to descriptor 2 through libc; empty where they cannot be had. They may hold
  // secrets, so they are never saved as such.
  std::string stderr_tail;
  std::optional<CapturedCrash> crash;
};

// A program that an observed process ran, and that may not have been observed itself.
struct ExecCall {
  int pid = 0;  // 0 if unknown
  int parent_pid = 0;
  bool searches_path = false;
  audit::Obstacle obstacle = audit::Obstacle::kNone;
  bool was_answered = false;  // some program started under the module in that process
  std::string program, cwd;
  Strings argv;
  Environment environment;
  std::optional<int> reaped_status;
};

struct AuditLog {
  std::vector<Image> images;
  std::vector<ExecCall> execs;
  size_t lost_records = 0;     // that were damaged, or that a process could not get rid of
  size_t refused_records = 0;  // for which the log had no more room
};

// Builds the log record by record, in bounded memory.
class AuditLogBuilder {
 public:
  AuditLogBuilder();
  ~AuditLogBuilder();

  // Returns the file that the record tells of, if any, and the process that met it.
  std::optional<std::pair<SeenFile, int>> take(std::string_view record);
  // Returns false if the stream is not known yet.
  bool set_stderr_tail(uint64_t stream, int pid, std::string text);
  // The processes that were started with the module in their environment and have not been heard from.
  std::vector<int> silent_pids() const;
  // Leaves the builder empty.
  AuditLog finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// From records that lie end to end.
AuditLog parse_audit_log(std::string_view bytes);

}  // namespace ldproof
