#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace ldproof {
namespace {

thread_local bool inside_parallel_for = false;

size_t usable_cores() {
  constexpr int kMost = 16;  // page faults on shared mappings stop scaling here
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::clamp(CPU_COUNT(&cores), 1, kMost) : 1;
}

}  // namespace

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  if (inside_parallel_for || count < 2) {
    for (size_t i = 0; i < count; ++i) work(i);
    return;
  }
  std::atomic<size_t> next{0};
  std::mutex mutex;
  std::exception_ptr first_error;
  auto drain = [&] {
    inside_parallel_for = true;
    try {
      for (size_t i = next++; i < count; i = next++) work(i);
    } catch (...) {
      next = count;
      std::lock_guard lock(mutex);
      if (!first_error) first_error = std::current_exception();
    }
    inside_parallel_for = false;
  };
  std::vector<std::thread> helpers;
  try {
    for (size_t wanted = std::min(count, usable_cores()); helpers.size() + 1 < wanted;)
      helpers.emplace_back(drain);
  } catch (const std::system_error&) {
    // A limit on threads only makes the work slower.
  }
  drain();
  for (auto& helper : helpers) helper.join();
  if (first_error) std::rethrow_exception(first_error);
}

}  // namespace ldproof
