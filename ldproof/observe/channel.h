// The reading end of Note [The channel].
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "observe/audit/protocol.h"

namespace ldproof {

class ChannelReader {
 public:
  using Clock = std::chrono::steady_clock;
  using TakeRecord = std::function<void(std::string_view)>;
  using TakeTail = std::function<bool(uint64_t stream, int pid, std::string text)>;

  // Throws InputError if the kernel gives no shared memory.
  ChannelReader();
  ChannelReader(const ChannelReader&) = delete;
  ChannelReader& operator=(const ChannelReader&) = delete;
  ~ChannelReader();

  int id() const { return id_; }
  uint64_t nonce() const { return channel_->nonce; }
  uint32_t lost_records() const { return audit::load(channel_->lost_records); }
  // Whether a process other than this one has the channel, and so may yet start a program under the module.
  bool has_other_users() const;
  bool has_lately_started(int pid) const;

  // Takes the records that are there now. Returns whether there were any.
  bool drain(const TakeRecord& take);
  // The same for the last time: closes the channel, and gives writers a moment to finish.
  bool drain_and_close(const TakeRecord& take);
  // Takes the tails of stderr that have changed. One for which `take` returns false is offered again.
  void read_tails(const TakeTail& take);
  // Spares the writers their wait for this file.
  void mark_as_kept(const audit::FileStamp& stamp);

  // Sleeps until a writer needs the reader, or ring() was called since the last drain().
  void wait(Clock::duration longest) const;
  void ring() const;
  // Writers drop their records from here on.
  void close() const;

 private:
  std::string copy_out(uint64_t position, size_t size) const;
  void pass_over_unfinished();

  struct Unfinished {
    uint64_t position, reserved;
    Clock::time_point since;
  };

  int id_;
  audit::Channel* channel_ = nullptr;
  uint32_t bell_ = 0;
  std::optional<Unfinished> unfinished_;
  Clock::duration patience_ = std::chrono::seconds(2);
  uint64_t tail_uses_[audit::Channel::kTails] = {};
};

}  // namespace ldproof
