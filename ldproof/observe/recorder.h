// Gathers what the audit module sends while a command runs.
#pragma once

#include "observe/audit_log.h"
#include "observe/channel.h"
#include "observe/command.h"
#include "observe/kept_files.h"

namespace ldproof {

struct Observation {
  Outcome outcome;  // only its pid, until the command has ended
  bool has_ended = false;
  bool is_hurried = false;  // a list of the files must do
  AuditLog log;
  std::shared_ptr<const KeptFiles> files;
  std::string obstacle;  // why nothing at all could be observed
};

class Recorder {
 public:
  static constexpr std::chrono::milliseconds kTick{100};

  // Without a channel there is only the obstacle to tell of.
  Recorder(ChannelReader* channel, std::string obstacle)
      : channel_(channel), obstacle_(std::move(obstacle)) {}

  // Each returns whether there were new records.
  bool collect();
  bool collect_and_close();
  // Until a process needs the recorder, and for a tick at most.
  void wait() const;

  // Whether a program that cannot be observed lives on, and may start others that look for the module.
  bool has_silent_survivor() const;
  uint64_t size_of_files() const { return files_->total_size(); }
  // Leaves the recorder empty.
  Observation take_observation(const Outcome& outcome);

 private:
  void take(std::string_view record);
  void read_tails();

  ChannelReader* channel_;
  std::string obstacle_;
  AuditLogBuilder log_;
  std::shared_ptr<KeptFiles> files_ = std::make_shared<KeptFiles>();
};

}  // namespace ldproof
