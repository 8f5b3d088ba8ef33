#include "observe/recorder.h"

#include <csignal>
#include <thread>

namespace ldproof {

void Recorder::take(std::string_view record) {
  auto met = log_.take(record);
  if (!met || !met->first.stamp.exists()) return;
  files_->keep(met->first.stamp, met->first.path, met->second);
  channel_->mark_as_kept(met->first.stamp);
}

void Recorder::read_tails() {
  channel_->read_tails([&](uint64_t stream, int pid, std::string text) {
    return log_.set_stderr_tail(stream, pid, std::move(text));
  });
}

bool Recorder::collect() {
  if (!channel_) return false;
  bool has_news = channel_->drain([this](std::string_view record) { take(record); });
  read_tails();
  return has_news;
}

bool Recorder::collect_and_close() {
  if (!channel_) return false;
  bool has_news = channel_->drain_and_close([this](std::string_view record) { take(record); });
  read_tails();
  return has_news;
}

void Recorder::wait() const {
  if (channel_) {
    channel_->wait(kTick);
  } else {
    std::this_thread::sleep_for(kTick / 10);
  }
}

bool Recorder::has_silent_survivor() const {
  return std::ranges::any_of(log_.silent_pids(), [](int pid) { return pid > 0 && kill(pid, 0) == 0; });
}

Observation Recorder::take_observation(const Outcome& outcome) {
  Observation observation{.outcome = outcome, .log = log_.finish(), .files = files_, .obstacle = obstacle_};
  if (channel_) observation.log.lost_records += channel_->lost_records();
  return observation;
}

}  // namespace ldproof
