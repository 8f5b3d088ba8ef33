// Note [Signals]
// ldproof stands where the job would, so a signal to it is meant for the job. But one to the whole process
// group, or to every process of a cgroup, reaches the job by itself, and nothing in a signal says who else
// got it. Two idle processes do: one in ldproof's group, and one in a group of its own. A signal is held for
// a moment, since a sender may go through the processes one by one, and is passed on only if the job was left
// out.
#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <functional>

#include "observe/signal_witness.h"

namespace ldproof {

// Makes a new child's signal mask, and its way with SIGCHLD, those that ldproof was started with.
void restore_inherited_signals();
// No signal ends this process from here on.
void block_signals();

class SignalRelay {
 public:
  using Clock = std::chrono::steady_clock;

  // Blocks all signals, and leaves them so.
  explicit SignalRelay(const Strings& command);

  // Call just before the job is forked: what has come by then cannot have reached it.
  void hold_early_signals();
  // Waits for signals, at most this long, and passes on those that are due.
  void relay(int job, std::optional<Clock::duration> longest);
  // Stops this process as the job has stopped, until either is continued.
  void stop_with(int job, int signal);
  // Once the job has ended: passes on what it had sent to its parent.
  void finish(int job);

  // Tells whether a sender that has already ended was part of the job.
  std::function<bool(int pid)> was_of_job;

 private:
  struct Held {
    signalfd_siginfo info;
    Clock::time_point due;
    bool is_from_job = false, is_early = false;
  };

  void receive(int job);
  bool is_of_job(int pid, int job) const;
  void pass_on(const Held& held, int job);

  Descriptor signals_;
  SignalWitness in_group_, outside_group_;
  std::deque<Held> held_;
  int waker_ = 0;
};

}  // namespace ldproof
