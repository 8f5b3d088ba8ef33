#include "observe/signal_relay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

namespace ldproof {
namespace {

using namespace std::chrono_literals;

constexpr auto kHold = 100ms;

struct InheritedSignals {
  sigset_t mask;
  bool ignores_children;
};

const InheritedSignals& inherited_signals() {
  static const InheritedSignals kAtStart = [] {
    InheritedSignals signals = {};
    struct sigaction action = {};
    sigprocmask(SIG_BLOCK, nullptr, &signals.mask);
    sigaction(SIGCHLD, nullptr, &action);
    signals.ignores_children = action.sa_handler == SIG_IGN;
    return signals;
  }();
  return kAtStart;
}

int block_and_listen() {
  block_signals();
  sigset_t all;
  sigfillset(&all);
  return signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
}

struct ProcessState {
  char letter = 0;
  int parent = 0;
};

// Empty for a process that is gone.
ProcessState state_of(int pid) {
  char text[256] = {};
  std::snprintf(text, sizeof text, "/proc/%d/stat", pid);
  Descriptor file(open(text, O_RDONLY | O_CLOEXEC));
  ProcessState state;
  if (!file || read(file.get(), text, sizeof text - 1) <= 0) return state;
  if (const char* name_end = std::strrchr(text, ')'))
    std::sscanf(name_end, ") %c %d", &state.letter, &state.parent);
  return state;
}

void send_again(int target, const signalfd_siginfo& info) {
  auto signal = static_cast<int>(info.ssi_signo);
  if (info.ssi_code == SI_QUEUE && target > 0) {
    sigqueue(target, signal, sigval{.sival_ptr = reinterpret_cast<void*>(info.ssi_ptr)});
  } else {
    kill(target, signal);
  }
}

}  // namespace

void restore_inherited_signals() {
  if (inherited_signals().ignores_children) std::signal(SIGCHLD, SIG_IGN);
  sigprocmask(SIG_SETMASK, &inherited_signals().mask, nullptr);
}

void block_signals() {
  inherited_signals();
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  std::signal(SIGCHLD, SIG_DFL);
}

SignalRelay::SignalRelay(const Strings& command)
    : signals_(block_and_listen()),
      in_group_(command, SignalWitness::Group::kSame),
      outside_group_(command, SignalWitness::Group::kOwn) {}

bool SignalRelay::is_of_job(int pid, int job) const {
  if (pid <= 0) return false;
  int ancestor = pid;
  while (ancestor > 1 && ancestor != job) ancestor = state_of(ancestor).parent;
  return ancestor == job || (!state_of(pid).letter && was_of_job && was_of_job(pid));
}

void SignalRelay::receive(int job) {
  for (signalfd_siginfo info = {}; read(signals_.get(), &info, sizeof info) == sizeof info;) {
    bool is_sent = info.ssi_code == SI_USER || info.ssi_code == SI_QUEUE || info.ssi_code == SI_TKILL;
    int sender = is_sent ? static_cast<int>(info.ssi_pid) : -1;
    // These concern ldproof's own children, writes and stops.
    if ((info.ssi_signo == SIGCHLD && !is_sent) || sender == getpid() || (waker_ && sender == waker_))
      continue;
    bool is_from_job = job && is_of_job(sender, job);
    held_.push_back({info, Clock::now() + (job ? kHold : 0ms), is_from_job, !job});
  }
}

void SignalRelay::hold_early_signals() { receive(0); }

void SignalRelay::pass_on(const Held& held, int job) {
  auto signal = static_cast<int>(held.info.ssi_signo);
  bool reached_group = in_group_.confirms(signal);
  bool reached_all = reached_group && outside_group_.confirms(signal);
  if (held.is_from_job && !reached_group) {
    if (getppid()) send_again(getppid(), held.info);
  } else if (job && (held.is_early || !reached_group)) {
    send_again(job, held.info);
  } else if (job && !reached_all && !held.is_from_job && getpgrp() == getpid() && getpgid(job) == job) {
    // Alone, the job would have led this group, and so could not have left it.
    send_again(-job, held.info);
  }
}

void SignalRelay::relay(int job, std::optional<Clock::duration> longest) {
  if (!signals_) longest = kHold;  // the job's end has to be polled for
  if (!held_.empty()) longest = std::clamp<Clock::duration>(held_.front().due - Clock::now(), 0ms, kHold);
  pollfd sources[] = {{signals_.get(), POLLIN, 0},
                      {in_group_.descriptor(), POLLIN, 0},
                      {outside_group_.descriptor(), POLLIN, 0}};
  poll(sources, std::size(sources),
       longest ? static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(*longest).count()) : -1);
  in_group_.collect();
  outside_group_.collect();
  // The kernel merges a signal with an equal one that is pending, so none is left waiting there.
  for (receive(job); !held_.empty() && held_.front().due <= Clock::now(); receive(job)) {
    pass_on(held_.front(), job);
    held_.pop_front();
  }
}

void SignalRelay::stop_with(int job, int signal) {
  while (!held_.empty()) relay(job, std::nullopt);
  if (char state = state_of(job).letter; state && state != 'T') return;
  // Whoever continues or kills the job alone does not know to continue ldproof.
  int parent = getpid();
  waker_ = fork();
  if (waker_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(STDERR_FILENO);
    while (getppid() == parent) {
      poll(nullptr, 0, static_cast<int>(kHold.count()));
      if (state_of(job).letter != 'T') kill(parent, SIGCONT);
    }
    _exit(0);
  }
  if (waker_ < 0) return;
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  kill(parent, signal);
  sigprocmask(SIG_UNBLOCK, &one, nullptr);
  sigprocmask(SIG_BLOCK, &one, nullptr);
  kill(waker_, SIGKILL);
  waitpid(waker_, nullptr, 0);
  receive(job);
  waker_ = 0;
}

void SignalRelay::finish(int job) {
  for (receive(job); !held_.empty(); held_.pop_front())
    if (held_.front().is_from_job) pass_on(held_.front(), 0);
}

}  // namespace ldproof
