#include "observe/command.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/io.h"

namespace ldproof {
namespace {

[[noreturn]] void become_command(char* const* argv, char* const* variables, bool quiet, int report_to) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // killing ldproof outright must not leave the job running unseen
  for (int stream = 0, null = quiet ? open("/dev/null", O_RDWR) : -1; quiet && stream < 3; ++stream)
    dup2(null, stream);
  execvpe(argv[0], argv, variables);
  int error = errno;
  [[maybe_unused]] ssize_t ignored = write(report_to, &error, sizeof error);
  _exit(error == ENOENT ? 127 : 126);
}

// The terminal signals the whole process group, so only a signal that a process sent is passed on.
int wait_and_forward_signals(pid_t child, const sigset_t& signals) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info = {};
    if (sigwaitinfo(&signals, &info) < 0 || info.si_signo == SIGCHLD) continue;
    bool is_hangup_of_leader = info.si_signo == SIGHUP && getsid(0) == getpid();
    if ((info.si_code <= 0 && info.si_pid != child) || is_hangup_of_leader) kill(child, info.si_signo);
  }
  return status;
}

}  // namespace

Outcome run_command(const Strings& command, const Strings& changes, bool quiet) {
  std::vector<char*> argv, variables;
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  auto name_of = [](std::string_view entry) { return entry.substr(0, entry.find('=')); };
  for (char** entry = environ; *entry; ++entry)
    if (std::none_of(changes.begin(), changes.end(),
                     [&](const std::string& change) { return name_of(change) == name_of(*entry); }))
      variables.push_back(*entry);
  for (const std::string& change : changes)
    if (contains(change, "=")) variables.push_back(const_cast<char*>(change.c_str()));
  argv.push_back(nullptr);
  variables.push_back(nullptr);

  sigset_t signals, before;
  sigemptyset(&signals);
  for (int number :
       {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGWINCH, SIGABRT})
    sigaddset(&signals, number);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw_system_error(command[0], errno);
  Descriptor errors(ends[0]);
  sigprocmask(SIG_BLOCK, &signals, &before);
  auto child_handler = std::signal(SIGCHLD, SIG_DFL);
  Outcome outcome{.pid = fork()};
  if (outcome.pid == 0) {
    std::signal(SIGCHLD, child_handler);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    become_command(argv.data(), variables.data(), quiet, ends[1]);
  }
  int fork_error = errno;
  close(ends[1]);
  if (outcome.pid < 0) throw_system_error(command[0], fork_error);
  if (read(errors.get(), &outcome.exec_error, sizeof outcome.exec_error) <= 0) outcome.exec_error = 0;
  int status = wait_and_forward_signals(outcome.pid, signals);
  // A Ctrl-C that ended the command must not end the report as well.
  for (timespec now = {}; sigtimedwait(&signals, nullptr, &now) > 0;) {
  }
  std::signal(SIGCHLD, child_handler);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  outcome.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  outcome.status = outcome.signal ? 128 + outcome.signal : WEXITSTATUS(status);
  return outcome;
}

void mirror_signal(const Outcome& outcome) {
  if (!outcome.signal) return;
  // The command's core dump must not be overwritten by ours.
  rlimit no_core = {};
  setrlimit(RLIMIT_CORE, &no_core);
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(outcome.signal, SIG_DFL);
  raise(outcome.signal);
}

}  // namespace ldproof
