#include "observe/launcher.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <thread>

#include "base/error.h"
#include "observe/reporter.h"
#include "observe/signal_relay.h"

namespace ldproof {
namespace {

// A request to end is passed to the reporter's group, where a rerun under --try-fixes may be. The analysis
// itself yields only to a request that is made again.
void wait_for_reporter(int reporter) {
  constexpr auto kSameRequest = std::chrono::seconds(1);
  std::optional<std::chrono::steady_clock::time_point> first_request;
  sigset_t all;
  sigfillset(&all);
  while (waitpid(reporter, nullptr, WNOHANG) == 0) {
    int signal = sigwaitinfo(&all, nullptr);
    if (signal != SIGINT && signal != SIGTERM && signal != SIGHUP && signal != SIGQUIT) continue;
    auto now = std::chrono::steady_clock::now();
    if (!first_request) first_request = now;
    kill(-reporter, now - *first_request > kSameRequest ? SIGKILL : signal);
  }
}

// The job's parent.
class Supervisor {
 public:
  Supervisor(const ObservedCommand& command, const Observer& observer)
      : command_(command), observer_(observer), instruments_(command.command, command.hook_calls) {}
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor() {
    if (handover_) munmap(handover_, sizeof(Handover));
  }

  Conclusion run() {
    ChannelReader* channel = instruments_.channel();
    Attendance attendance;
    attendance.on_start = [&](int job) { start_reporter(job); };
    attendance.on_tick = [&](int job) {
      errors_.follow(job);
      return errors_.needs_following();
    };
    attendance.on_other_child_ended = [&](int pid) {
      if (pid == reporter_) go_on_without_reporter();
    };
    attendance.was_of_job = [&](int pid) { return channel && channel->has_lately_started(pid); };
    Conclusion conclusion{
        attend_command(command_.command, instruments_.variables(), command_.quiet, attendance)};
    if (reporter_) {
      handover_->outcome = conclusion.outcome;
      handover_->has_ended = true;
      if (channel) channel->ring();
      kill(reporter_, SIGCONT);  // it may have been stopped along with the job
      wait_for_reporter(reporter_);
    }
    go_on_without_reporter();
    conclusion.failure = "the process that makes it was killed";
    if (handover_) {
      instruments_.has_silent_survivor = handover_->has_silent_survivor;
      conclusion.verdict = handover_->verdict;
      if (*handover_->failure) conclusion.failure = handover_->failure;
    }
    if (!conclusion.verdict) errors_.regain();
    return conclusion;
  }

 private:
  void go_on_without_reporter() {
    reporter_ = 0;
    instruments_.close_channel();
  }

  void start_reporter(int job) {
    std::vector<int> kept = descriptors_of(observer_.output_path);
    if (!has(kept, STDERR_FILENO)) errors_.start_following();
    kept.push_back(STDERR_FILENO);
    close_inherited(kept);
    void* shared = mmap(nullptr, sizeof(Handover), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) return go_on_without_reporter();
    handover_ = new (shared) Handover();
    Assignment assignment{observer_, *handover_, errors_, instruments_, getpid(), job};
    reporter_ = fork();
    if (reporter_ == 0) become_reporter(assignment);
    if (reporter_ > 0) {
      setpgid(reporter_, reporter_);
      return;
    }
    std::snprintf(handover_->failure, sizeof handover_->failure, "fork: %s", std::strerror(errno));
    go_on_without_reporter();
  }

  const ObservedCommand& command_;
  const Observer& observer_;
  Instruments instruments_;
  ErrorStream errors_;
  Handover* handover_ = nullptr;
  int reporter_ = 0;
};

}  // namespace

Conclusion supervise_command(const ObservedCommand& command, const Observer& observer) {
  block_signals();
  plug_standard_streams();
  return Supervisor(command, observer).run();
}

Observation observe_command(const ObservedCommand& command) {
  block_signals();
  plug_standard_streams();
  Instruments instruments(command.command, command.hook_calls);
  Recorder recorder(instruments.channel(), instruments.obstacle());
  std::atomic<bool> has_ended = false;
  bool has_recorded = false;
  auto record = [&] {
    try {
      for (recorder.collect(); !has_ended; recorder.collect()) recorder.wait();
      has_recorded = true;
    } catch (const std::exception&) {
      instruments.close_channel();
    }
  };
  std::thread thread;
  Outcome outcome = attend_command(command.command, instruments.variables(), command.quiet,
                                   {.on_start = [&](int) { thread = std::thread(record); }});
  has_ended = true;
  if (instruments.channel()) instruments.channel()->ring();
  if (thread.joinable()) thread.join();
  if (!has_recorded) throw InputError("out of memory for the command's log");
  recorder.collect_and_close();
  instruments.has_silent_survivor = recorder.has_silent_survivor();
  Observation observation = recorder.take_observation(outcome);
  observation.has_ended = true;
  return observation;
}

std::string obstacle_to_observing(const System& system, const std::string& program) {
  const ElfFile* file = system.elf(program);
  if (!file) return "";
  if (file->interpreter().empty() && (file->is_program() || !file->dynamic().present))
    return "it is statically linked";
  if (file->architecture() != host_architecture())
    return "it is built for " + architecture_name(file->architecture());
  if (system.runs_secure(program))
    return "it gains privileges (setuid, setgid or capabilities), so its loader ignores LD_AUDIT";
  const LoaderProfile* profile = system.profile(std::string(file->interpreter()));
  return profile && profile->is_musl ? "musl's loader has no audit interface" : "";
}

std::string_view describe(audit::Obstacle obstacle) {
  switch (obstacle) {
    case audit::Obstacle::kCleared: return "its environment was cleared of LD_AUDIT";
    case audit::Obstacle::kOtherUser: return "it runs as another user";
    case audit::Obstacle::kNoChannel: return "it runs in another IPC namespace";
    case audit::Obstacle::kNoModule: return "the audit module was removed, or lies outside its root";
    case audit::Obstacle::kOtherMachine: return "it is built for another CPU";
    case audit::Obstacle::kValgrind: return "valgrind finds false errors in a program under LD_AUDIT";
    case audit::Obstacle::kStaticTls: return "its thread-local storage would not fit under LD_AUDIT";
    default: return "";
  }
}

}  // namespace ldproof
