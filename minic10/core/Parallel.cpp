// The thread pool. It runs one loop at a time; a loop that finds it busy runs on its caller's thread.
#include <minic10/core/Host.h>
#include <minic10/core/Parallel.h>
#include <minic10/util/Exception.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>

MINIC10_BEGIN_NAMESPACE
namespace {

constexpr int kMaxThreads = 1024;
thread_local int current_chunk = -1;  // -1 outside a parallel loop
thread_local bool is_worker = false;
std::atomic<int> thread_count{0};  // 0 until first asked for

int default_thread_count() {
  for (const char* name : {"MINIC10_NUM_THREADS", "OMP_NUM_THREADS"}) {
    const char* text = std::getenv(name);
    const long count = text ? std::strtol(text, nullptr, 10) : 0;
    if (count > 0) return int(std::min<long>(count, kMaxThreads));
  }
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return int(std::max(1U, std::thread::hardware_concurrency()));
}

/// Loops tend to come in bursts, and sleeping between two of them costs more than a short one takes.
template <class Condition>
void spin_briefly_until(const Condition& condition) {
  for (int i = 0; i < 2000 && !condition(); ++i) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }
}

class ThreadPool {
 public:
  using Task = function_ref<void(int)>;

  /// Runs task(0) to task(count - 1), on this thread too. Returns false, having run none, when busy.
  bool try_run(int count, Task task) {
    std::unique_lock lock(mutex_);
    if (task_) return false;
    add_workers(count - 1);
    task_ = &task;
    std::fegetenv(&float_environment_);
    callers_state_ = detail::effective_state();
    callers_state_.is_helper = true;
    callers_state_.in_mode = false;  // as in libtorch, torch's modes stay on the thread that entered them
    host_wanted_ = false;
    count_ = unclaimed_ = unfinished_ = count;
    work_arrived_.notify_all();
    run_unclaimed(lock, false);

    lock.unlock();
    wait_for_workers();
    lock.lock();
    task_ = nullptr;
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    return true;
  }

  void ask_for_host() {
    const std::lock_guard lock(mutex_);
    host_wanted_ = true;
    work_ended_.notify_one();
  }

 private:
  /// This thread may hold the GIL. Giving it up could cost a switch interval, so that waits until a worker
  /// asks.
  void wait_for_workers() {
    const auto wait_until = [&](const auto& condition) {
      spin_briefly_until(condition);
      std::unique_lock lock(mutex_);
      work_ended_.wait(lock, condition);
    };
    wait_until([&] { return unfinished_ == 0 || host_wanted_; });
    if (unfinished_ > 0)
      detail::installed_host->step_aside([&] { wait_until([&] { return unfinished_ == 0; }); });
  }

  void add_workers(int wanted) {
    try {
      for (; workers_ < wanted; ++workers_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      // At the process's thread limit. The threads that exist claim all the chunks.
    }
  }

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "minic10");
    is_worker = true;
    for (;;) {
      spin_briefly_until([&] { return unclaimed_ > 0; });
      std::unique_lock lock(mutex_);
      work_arrived_.wait(lock, [&] { return unclaimed_ > 0; });
      run_unclaimed(lock, true);
    }
  }

  void run_unclaimed(std::unique_lock<std::mutex>& lock, bool on_worker) {
    while (unclaimed_ > 0) {
      current_chunk = count_ - unclaimed_--;
      lock.unlock();
      // Rounding and flush-to-zero must not depend on which thread got the chunk.
      if (on_worker) {
        std::fesetenv(&float_environment_);
        detail::thread_state() = callers_state_;
      }
      std::exception_ptr error;
      try {
        (*task_)(current_chunk);
      } catch (...) {
        error = std::current_exception();
      }
      current_chunk = -1;
      lock.lock();
      if (!error_) error_ = std::move(error);
      if (--unfinished_ == 0) work_ended_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable work_arrived_, work_ended_;
  const Task* task_ = nullptr;
  std::fenv_t float_environment_{};
  detail::ThreadState callers_state_;
  std::atomic<bool> host_wanted_{false};
  std::exception_ptr error_;
  int workers_ = 0, count_ = 0;
  std::atomic<int> unclaimed_{0}, unfinished_{0};
};

// Never destroyed, since its workers outlive main(). A forked child has none of them and starts afresh.
ThreadPool& thread_pool() {
  static ThreadPool* pool = [] {
    pthread_atfork(nullptr, nullptr, [] { new (pool) ThreadPool; });
    return new ThreadPool;
  }();
  return *pool;
}

}  // namespace

void detail::ask_caller_to_step_aside() {
  if (is_worker) thread_pool().ask_for_host();
}

int get_num_threads() {
  if (MINIC10_UNLIKELY(detail::installed_host))
    if (const int torchs = detail::effective_state().thread_count) return std::min(torchs, kMaxThreads);
  int count = thread_count.load(std::memory_order_relaxed);
  if (count == 0) thread_count = count = default_thread_count();
  return count;
}

void set_num_threads(int count) {
  MINIC10_CHECK(count > 0 && count <= kMaxThreads, "set_num_threads: ", count, " is not in [1, ", kMaxThreads,
                "]");
  thread_count = count;
  if (detail::is_called_by_torch())
    detail::installed_host->ask(detail::HostRequest::set_thread_count, {count});
}

int get_thread_num() { return std::max(current_chunk, 0); }
bool in_parallel_region() { return current_chunk >= 0; }

void detail::run_in_chunks(int64_t begin, int64_t end, int64_t grain_size, int max_chunks,
                           function_ref<void(int64_t, int64_t)> body) {
  MINIC10_CHECK(grain_size >= 0, "parallel_for: negative grain size ", grain_size);
  const int64_t length = end - begin;
  const int count = int(std::min<int64_t>(max_chunks, (length - 1) / std::max<int64_t>(grain_size, 1) + 1));
  const auto start = [&](int chunk) {
    return begin + length / count * chunk + std::min<int64_t>(chunk, length % count);
  };
  if (count <= 1 || in_parallel_region() ||
      !thread_pool().try_run(count, [&](int chunk) { body(start(chunk), start(chunk + 1)); }))
    body(begin, end);
}

MINIC10_END_NAMESPACE
