#include "observe/signal_witness.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "observe/descriptors.h"

namespace ldproof {
namespace {

constexpr char kAnswer = 0;

// `pkill ldproof` must pass it by, as it does the job, and `pkill -f train.py` must reach both.
void take_own_name(const Strings& command) {
  constexpr char kName[] = "signal-witness";
  prctl(PR_SET_NAME, kName);
  Descriptor own(open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC));
  size_t room = own ? read_descriptor(own.get(), "the command line").size() : 0;
  if (!room) return;
  std::memset(program_invocation_name, 0, room);
  (std::string(kName) + " " + join(command, " ")).copy(program_invocation_name, room - 1);
}

[[noreturn]] void bear_witness(const Strings& command, int parent, int reports) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    close_inherited({});
    take_own_name(command);
  } catch (const std::exception&) {
    _exit(1);
  }
  sigset_t all;
  sigfillset(&all);
  while (getppid() == parent) {
    siginfo_t info = {};
    if (sigwaitinfo(&all, &info) < 0) continue;
    bool is_from_parent = info.si_code <= 0 && info.si_pid == parent;
    if (is_from_parent && info.si_signo != SIGRTMAX) continue;
    char report = is_from_parent ? kAnswer : static_cast<char>(info.si_signo);
    if (write(reports, &report, 1) != 1) break;
  }
  _exit(0);
}

}  // namespace

SignalWitness::SignalWitness(const Strings& command, Group group) {
  int ends[2], parent = getpid();
  if (pipe2(ends, O_CLOEXEC) != 0) return;
  reports_.emplace(ends[0]);
  Descriptor writing_end(ends[1]);
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  pid_ = fork();
  if (pid_ == 0) bear_witness(command, parent, ends[1]);
  if (pid_ < 0) reports_.reset();
  if (pid_ > 0 && group == Group::kOwn) setpgid(pid_, pid_);
}

SignalWitness::~SignalWitness() {
  // Once it has been reaped, its number may be another's.
  if (pid_ < 0 || waitpid(pid_, nullptr, WNOHANG) != 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void SignalWitness::collect() {
  constexpr auto kMemory = std::chrono::seconds(1);
  char reports[256];
  while (reports_) {
    ssize_t count = read(reports_->get(), reports, sizeof reports);
    if (count == 0) reports_.reset();
    if (count <= 0) break;
    for (char report : std::string_view(reports, count)) {
      if (report == kAnswer) {
        --questions_;
      } else {
        sightings_.push_back({report, Clock::now()});
      }
    }
  }
  while (!sightings_.empty() && Clock::now() - sightings_.front().time > kMemory) sightings_.pop_front();
}

// The kernel hands out the highest signal last, so the answer to it follows all that was pending.
void SignalWitness::catch_up() {
  constexpr int kTries = 3, kMilliseconds = 250;
  collect();
  if (!reports_ || kill(pid_, SIGRTMAX) != 0) return;
  ++questions_;
  for (int tries = 0; reports_ && questions_ > 0 && tries < kTries; collect()) {
    pollfd ready = {reports_->get(), POLLIN, 0};
    if (poll(&ready, 1, kMilliseconds) > 0) continue;
    // It may have been stopped along with the group.
    kill(pid_, SIGCONT);
    ++tries;
  }
}

bool SignalWitness::confirms(int signal) {
  auto find = [&] { return std::ranges::find(sightings_, signal, &Sighting::signal); };
  collect();
  if (find() == sightings_.end()) catch_up();
  auto sighting = find();
  if (sighting == sightings_.end()) return false;
  sightings_.erase(sighting);
  return true;
}

}  // namespace ldproof
