#include "observe/command.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "observe/descriptors.h"
#include "observe/signal_relay.h"

namespace ldproof {
namespace {

[[noreturn]] void become_command(char* const* argv, char* const* variables, bool quiet, int report_to) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // killing ldproof outright must not leave the job running unseen
  restore_inherited_signals();
  for (int stream = 0, null = quiet ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1; quiet && stream < 3;
       ++stream)
    dup2(null, stream);
  execvpe(argv[0], argv, variables);
  int error = errno;
  [[maybe_unused]] ssize_t ignored = write(report_to, &error, sizeof error);
  _exit(error == ENOENT ? 127 : 126);
}

// A variable that is changed keeps its place.
std::vector<char*> changed_environment(const Strings& changes) {
  auto name_of = [](std::string_view entry) { return entry.substr(0, entry.find('=')); };
  std::vector<char*> variables;
  for (char** entry = environ; *entry; ++entry) variables.push_back(*entry);
  for (const std::string& change : changes) {
    auto has_name = [&](const char* entry) { return name_of(entry) == name_of(change); };
    auto place = std::ranges::find_if(variables, has_name) - variables.begin();
    std::erase_if(variables, has_name);
    if (contains(change, "=")) variables.insert(variables.begin() + place, const_cast<char*>(change.c_str()));
  }
  variables.push_back(nullptr);
  return variables;
}

Outcome start_command(const Strings& command, const Strings& changes, bool quiet, SignalRelay& relay) {
  std::vector<char*> argv, variables = changed_environment(changes);
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw_system_error(command[0], errno);
  Descriptor errors(ends[0]);
  relay.hold_early_signals();
  Outcome outcome{.pid = fork()};
  if (outcome.pid == 0) become_command(argv.data(), variables.data(), quiet, ends[1]);
  int fork_error = errno;
  close(ends[1]);
  if (outcome.pid < 0) throw_system_error(command[0], fork_error);
  if (read(errors.get(), &outcome.exec_error, sizeof outcome.exec_error) <= 0) outcome.exec_error = 0;
  return outcome;
}

// While the job runs, nothing may end this process: that would kill the job.
template <class Step>
void regardless_of_failure(const Step& step) noexcept {
  try {
    step();
  } catch (const std::exception&) {
    return;
  }
}

int wait_for_job(int job, SignalRelay& relay, const Attendance& attendance) {
  constexpr auto kTick = std::chrono::milliseconds(100);
  std::optional<SignalRelay::Clock::duration> tick;
  if (attendance.on_tick) tick = kTick;
  for (auto next_tick = SignalRelay::Clock::now() + kTick;;) {
    int status = 0;
    // As the first process of a container, ldproof also inherits orphans.
    int child = waitpid(-1, &status, WNOHANG | WUNTRACED);
    if (child == job && !WIFSTOPPED(status)) return status;
    regardless_of_failure([&] {
      if (child == job) {
        relay.stop_with(job, WSTOPSIG(status));
      } else if (child <= 0) {
        relay.relay(job, tick);
      } else if (!WIFSTOPPED(status) && attendance.on_other_child_ended) {
        attendance.on_other_child_ended(child);
      }
      if (!tick || SignalRelay::Clock::now() < next_tick) return;
      next_tick = SignalRelay::Clock::now() + kTick;
      if (!attendance.on_tick(job)) tick.reset();
    });
  }
}

}  // namespace

Outcome attend_command(const Strings& command, const Strings& changes, bool quiet,
                       const Attendance& attendance) {
  plug_standard_streams();
  SignalRelay relay(command);
  relay.was_of_job = attendance.was_of_job;
  Outcome outcome = start_command(command, changes, quiet, relay);
  if (attendance.on_start) regardless_of_failure([&] { attendance.on_start(outcome.pid); });
  int status = wait_for_job(outcome.pid, relay, attendance);
  regardless_of_failure([&] { relay.finish(outcome.pid); });
  outcome.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  outcome.status = outcome.signal ? 128 + outcome.signal : WEXITSTATUS(status);
  return outcome;
}

// A Ctrl-C that ended the command must not end the report as well.
void unblock_signals() {
  sigset_t all;
  sigfillset(&all);
  for (timespec now = {}; sigtimedwait(&all, nullptr, &now) > 0;) {
  }
  restore_inherited_signals();
}

Outcome run_command(const Strings& command, const Strings& changes, bool quiet) {
  Outcome outcome = attend_command(command, changes, quiet, {});
  unblock_signals();
  return outcome;
}

void mirror_signal(const Outcome& outcome) {
  if (!outcome.signal) return;
  // The command's core dump must not be overwritten by ours.
  rlimit no_core = {};
  setrlimit(RLIMIT_CORE, &no_core);
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(outcome.signal, SIG_DFL);
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, outcome.signal);
  sigprocmask(SIG_UNBLOCK, &one, nullptr);
  raise(outcome.signal);
}

}  // namespace ldproof
