// The audit module, its channel, and the variables that put a command under them.
#pragma once

#include "observe/channel.h"
#include "observe/module_file.h"

namespace ldproof {

class Instruments {
 public:
  // A failure leaves only an obstacle, so that the command still runs.
  Instruments(const Strings& command, bool hook_calls);
  Instruments(const Instruments&) = delete;
  Instruments& operator=(const Instruments&) = delete;
  ~Instruments() { remove_module_unless_needed(); }

  ChannelReader* channel() { return channel_ ? &*channel_ : nullptr; }
  const Strings& variables() const { return variables_; }
  const std::string& obstacle() const { return obstacle_; }

  // While a process of the job lives, a loader that missed the module would complain.
  bool is_module_needed() const { return has_silent_survivor || (channel_ && channel_->has_other_users()); }
  void remove_module_unless_needed() const;
  void close_channel() const;

  bool has_silent_survivor = false;

 private:
  void set_up(const Strings& command, bool hook_calls);

  std::optional<ChannelReader> channel_;
  std::optional<ModuleFile> module_;
  Strings variables_;
  std::string obstacle_;
};

// Takes out what Instruments added.
void remove_audit_settings(Environment& environment);

}  // namespace ldproof
