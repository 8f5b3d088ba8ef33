#include "observe/channel.h"

#include <linux/futex.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "base/io.h"

namespace ldproof {
namespace {

using audit::Channel;
using namespace std::chrono_literals;

void announce(uint32_t& futex) {
  audit::advance(futex);
  syscall(SYS_futex, &futex, FUTEX_WAKE, INT_MAX);
}

}  // namespace

ChannelReader::ChannelReader() : id_(shmget(IPC_PRIVATE, sizeof(Channel), 0600)) {
  if (id_ < 0) throw_system_error("shared memory", errno);
  void* address = shmat(id_, nullptr, 0);
  int error = errno;
  // Linux lets others attach to a removed segment, and frees it with its last user.
  shmctl(id_, IPC_RMID, nullptr);
  if (reinterpret_cast<intptr_t>(address) == -1) throw_system_error("shared memory", error);
  channel_ = static_cast<Channel*>(address);
  uint64_t nonce = Clock::now().time_since_epoch().count();
  [[maybe_unused]] ssize_t ignored = getrandom(&nonce, sizeof nonce, GRND_NONBLOCK);
  channel_->nonce = nonce | uint64_t{1} << 63;  // so that no stamp is zero, as fresh memory is
}

ChannelReader::~ChannelReader() { shmdt(channel_); }

bool ChannelReader::has_other_users() const {
  shmid_ds segment = {};
  return shmctl(id_, IPC_STAT, &segment) == 0 && segment.shm_nattch > 1;
}

bool ChannelReader::has_lately_started(int pid) const {
  return std::ranges::any_of(channel_->recent_pids,
                             [&](const int32_t& one) { return audit::load(one) == pid; });
}

std::string ChannelReader::copy_out(uint64_t position, size_t size) const {
  size_t at = position % Channel::kRingSize, before_wrap = std::min(size, Channel::kRingSize - at);
  return std::string(channel_->ring + at, before_wrap).append(channel_->ring, size - before_wrap);
}

// Its writer was killed, so what the record was to announce never happened.
void ChannelReader::pass_over_unfinished() {
  uint64_t position = unfinished_->position + sizeof(uint64_t);
  while (position < unfinished_->reserved &&
         audit::load(*channel_->stamp_at(position)) != (position ^ nonce()))
    position += sizeof(uint64_t);
  audit::store(channel_->consumed, position);
}

bool ChannelReader::drain(const TakeRecord& take) {
  bell_ = audit::load(channel_->bell);
  uint64_t start = audit::load(channel_->consumed) & ~uint64_t{7};
  // A stray write of the job's must not make this loop endless.
  uint64_t end = std::min(audit::load(channel_->reserved), start + Channel::kRingSize);
  uint64_t position = start;
  for (; position < end; position = audit::load(channel_->consumed) & ~uint64_t{7}) {
    uint32_t size = 0;
    if (audit::load(*channel_->stamp_at(position)) == (position ^ nonce()))
      std::memcpy(&size, channel_->stamp_at(position + sizeof(uint64_t)), sizeof size);
    if (size >= sizeof(audit::Record) && size <= Channel::kLongestRecord) {
      take(copy_out(position + sizeof(uint64_t), size));
      audit::store(channel_->consumed, position + Channel::frame_size(size));
      continue;
    }
    if (!unfinished_ || unfinished_->position != position) unfinished_ = {position, end, Clock::now()};
    if (Clock::now() - unfinished_->since < patience_) break;
    pass_over_unfinished();
  }
  if (position >= end) unfinished_.reset();
  if (position == start) return false;
  audit::store(channel_->is_stalled, false);
  announce(channel_->progress);
  return true;
}

bool ChannelReader::drain_and_close(const TakeRecord& take) {
  close();
  patience_ = 20ms;
  bool has_news = drain(take);
  while (unfinished_) {
    wait(patience_);
    has_news |= drain(take);
  }
  return has_news;
}

void ChannelReader::read_tails(const TakeTail& take) {
  for (int i = 0; i < Channel::kTails; ++i) {
    const Channel::Tail& tail = channel_->tails[i];
    uint64_t last_use = audit::load(tail.last_use);
    if (last_use == tail_uses_[i]) continue;
    int64_t pid = audit::load(tail.pid);
    uint64_t stream = audit::load(tail.stream), written = audit::load(tail.written);
    std::string text(channel_->tail_text[i], std::min(written, Channel::kTailSize));
    if (written > Channel::kTailSize)
      std::rotate(text.begin(), text.begin() + static_cast<int64_t>(written % Channel::kTailSize),
                  text.end());
    // Another process may have taken the slot meanwhile.
    if (!pid || audit::load(tail.pid) != pid) continue;
    if (take(stream, static_cast<int>(pid), std::move(text))) tail_uses_[i] = last_use;
  }
}

void ChannelReader::mark_as_kept(const audit::FileStamp& stamp) {
  audit::store(channel_->kept_files[stamp.hash() % Channel::kKeptFiles], stamp.hash());
}

void ChannelReader::wait(Clock::duration longest) const {
  // Nobody rings when a record is finished.
  if (unfinished_) longest = std::min<Clock::duration>(longest, 1ms);
  timespec timeout = {longest / 1s, longest % 1s / 1ns};
  syscall(SYS_futex, &channel_->bell, FUTEX_WAIT, bell_, &timeout);
}

void ChannelReader::ring() const { announce(channel_->bell); }

void ChannelReader::close() const {
  audit::store(channel_->is_closed, true);
  announce(channel_->progress);
}

}  // namespace ldproof
