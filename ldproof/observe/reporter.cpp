#include "observe/reporter.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <thread>

namespace ldproof {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds kFirstDraft(2000), kBetweenDrafts(1000);
// A large stack takes long to judge, and a job that ends soon would pay for that twice.
constexpr milliseconds kYouth(10'000), kBetweenHurriedDrafts(2500);
constexpr uint64_t kLargeStack = 100 << 20;
// Drafts take at most one part in so many of a core.
constexpr int kDraftShare = 10;

void set_blocked(int how, int signal) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  sigprocmask(how, &one, nullptr);
}

// When memory runs out, the kernel should end this process and not the job.
void offer_to_the_oom_killer() {
  Descriptor score(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
  [[maybe_unused]] ssize_t ignored = write(score.get(), "1000", 4);
}

// The job's soft limits are not meant for the files that are held, nor for the report.
void lift_limits() {
  constexpr rlim_t kEnoughFiles = 16384;
  for (auto [resource, wanted] :
       {std::pair(RLIMIT_FSIZE, RLIM_INFINITY), std::pair(RLIMIT_NOFILE, kEnoughFiles)}) {
    rlimit limit = {};
    getrlimit(resource, &limit);
    limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(wanted, limit.rlim_max));
    setrlimit(resource, &limit);
  }
}

class Reporter {
 public:
  explicit Reporter(const Assignment& assignment)
      : assignment_(assignment),
        recorder_(assignment.instruments.channel(), assignment.instruments.obstacle()) {}

  void run() {
    Handover& handover = assignment_.handover;
    for (auto next_tick = Clock::now();; recorder_.wait()) {
      has_news_ |= recorder_.collect();
      if (handover.has_ended || is_orphan()) break;
      if (Clock::now() < next_tick) continue;
      next_tick = Clock::now() + Recorder::kTick;
      tick();
    }
    has_news_ |= recorder_.collect_and_close();
    end_draft();
    handover.has_silent_survivor = recorder_.has_silent_survivor();
    if (handover.has_ended) {
      conclude();
    } else {
      // The job's parent was killed, and the job with it.
      close_inherited({});
      if (has_news_ || was_hurried_) start_draft(Pace::kThorough);
      reap_draft(0);
    }
    if (is_orphan()) remove_module();
  }

 private:
  enum class Pace : bool { kThorough, kHurried };

  bool is_orphan() const { return getppid() != assignment_.parent; }

  void tick() {
    assignment_.errors.follow(assignment_.job);
    reap_draft(WNOHANG);
    if (drafter_ || Clock::now() < next_draft_) return;
    bool must_hurry = Clock::now() - start_ < kYouth && recorder_.size_of_files() > kLargeStack;
    if (has_news_ || (was_hurried_ && !must_hurry))
      start_draft(must_hurry ? Pace::kHurried : Pace::kThorough);
  }

  void conclude() {
    assignment_.errors.regain();
    set_blocked(SIG_UNBLOCK, SIGBUS);  // see Note [Mapped files]
    Observation observation = recorder_.take_observation(assignment_.handover.outcome);
    observation.has_ended = true;
    assignment_.handover.verdict = assignment_.observer.conclude(observation);
  }

  void start_draft(Pace pace) {
    const Observer& observer = assignment_.observer;
    if (!observer.draft) return;
    int reporter = getpid(), drafter = fork();
    if (drafter < 0) return;
    if (drafter > 0) {
      drafter_ = drafter;
      has_news_ = false;
      has_drafted_ = true;
      was_hurried_ = pace == Pace::kHurried;
      draft_start_ = Clock::now();
      return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != reporter) _exit(1);
    assignment_.errors.release();
    std::signal(SIGRTMAX, SIG_DFL);
    set_blocked(SIG_UNBLOCK, SIGBUS);
    try {
      // However long the analysis takes, there is a report by now.
      if (!has_drafted_) observer.save_draft(observer.draft({.outcome = {.pid = assignment_.job}}));
      // It can be ended while it analyses, but not while it has a temporary file.
      set_blocked(SIG_UNBLOCK, SIGRTMAX);
      Observation observation = recorder_.take_observation({.pid = assignment_.job});
      observation.is_hurried = pace == Pace::kHurried;
      std::string text = observer.draft(observation);
      set_blocked(SIG_BLOCK, SIGRTMAX);
      observer.save_draft(text);
    } catch (const std::exception&) {
      _exit(1);
    }
    _exit(0);
  }

  void reap_draft(int options) {
    int status = 0;
    rusage usage = {};
    if (!drafter_ || wait4(drafter_, &status, options, &usage) == 0) return;
    drafter_ = 0;
    has_news_ |= WIFSIGNALED(status) && WTERMSIG(status) == SIGRTMAX;
    milliseconds cost((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
                      (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000);
    next_draft_ =
        draft_start_ + std::max(was_hurried_ ? kBetweenHurriedDrafts : kBetweenDrafts, cost * kDraftShare);
  }

  void end_draft() {
    if (drafter_) kill(drafter_, SIGRTMAX);
    reap_draft(0);
  }

  void remove_module() const {
    constexpr int kTicksToDie = 10;
    Instruments& instruments = assignment_.instruments;
    instruments.has_silent_survivor = assignment_.handover.has_silent_survivor;
    for (int i = 0; i < kTicksToDie && instruments.is_module_needed(); ++i)
      std::this_thread::sleep_for(Recorder::kTick);
    instruments.remove_module_unless_needed();
  }

  const Assignment& assignment_;
  Recorder recorder_;
  int drafter_ = 0;
  bool has_news_ = true, has_drafted_ = false, was_hurried_ = false;
  Clock::time_point start_ = Clock::now(), draft_start_, next_draft_ = start_ + kFirstDraft;
};

}  // namespace

void become_reporter(const Assignment& assignment) {
  setpgid(0, 0);
  offer_to_the_oom_killer();
  lift_limits();
  auto& failure = assignment.handover.failure;
  try {
    Reporter(assignment).run();
  } catch (const std::bad_alloc&) {
    std::snprintf(failure, sizeof failure, "out of memory");
  } catch (const std::exception& error) {
    std::snprintf(failure, sizeof failure, "%s", error.what());
  }
  _exit(0);
}

}  // namespace ldproof
