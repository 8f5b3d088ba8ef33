#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <deque>
#include <exception>

namespace ldproof {
namespace {

thread_local bool runs_beside_others = false;

cpu_set_t usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) CPU_ZERO(&cores);
  return cores;
}

}  // namespace

// The kernel tends to queue a new thread behind its creator, and moves it only after more milliseconds than
// most of our work takes. So it is born on another core, and then set free.
SideThread::SideThread(std::function<void()> work) : work_(std::move(work)), cores_(usable_cores()) {
  cpu_set_t others = cores_;
  if (int own = sched_getcpu(); own >= 0) CPU_CLR(own, &others);
  if (runs_beside_others || !CPU_COUNT(&others)) return;
  auto start = [](void* argument) -> void* {
    auto& self = *static_cast<SideThread*>(argument);
    sched_setaffinity(0, sizeof self.cores_, &self.cores_);
    runs_beside_others = true;
    try {
      self.work_();
    } catch (const std::exception&) {
      // Whoever needs the result meets the same error.
    }
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setaffinity_np(&attributes, sizeof others, &others);
  // A sandbox may forbid the choice of a core.
  started_ = pthread_create(&thread_, &attributes, start, this) == 0 ||
             pthread_create(&thread_, nullptr, start, this) == 0;
  pthread_attr_destroy(&attributes);
}

SideThread::~SideThread() {
  if (started_) pthread_join(thread_, nullptr);
}

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  if (runs_beside_others || count < 2) {
    for (size_t i = 0; i < count; ++i) work(i);
    return;
  }
  std::atomic<size_t> next{0};
  std::mutex mutex;
  std::exception_ptr first_error;
  auto drain = [&] {
    try {
      for (size_t i = next++; i < count; i = next++) work(i);
    } catch (...) {
      next = count;
      std::lock_guard lock(mutex);
      if (!first_error) first_error = std::current_exception();
    }
  };
  {
    constexpr size_t kMostThreads = 16;  // page faults on shared mappings stop scaling here
    cpu_set_t cores = usable_cores();
    size_t wanted = std::min({count, kMostThreads, static_cast<size_t>(CPU_COUNT(&cores))});
    std::deque<SideThread> helpers;
    while (helpers.size() + 1 < wanted) helpers.emplace_back(drain);
    runs_beside_others = true;
    drain();
    runs_beside_others = false;
  }
  if (first_error) std::rethrow_exception(first_error);
}

}  // namespace ldproof
