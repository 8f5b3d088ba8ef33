// Loops over minic10's own threads. They are not OpenMP's, so no second runtime joins the process.
#pragma once

#include <minic10/util/FunctionRef.h>

#include <cstdint>
#include <optional>
#include <vector>

MINIC10_BEGIN_NAMESPACE

/// Starts as MINIC10_NUM_THREADS, else OMP_NUM_THREADS, else the number of CPUs that the process may use.
/// Inside torch it is torch's count, unless MINIC10_NUM_THREADS is set.
MINIC10_API int get_num_threads();
MINIC10_API void set_num_threads(int count);
/// Below `get_num_threads()`, and different for the chunks of one loop.
MINIC10_API int get_thread_num();
MINIC10_API bool in_parallel_region();

namespace internal {
/// Cheap work on fewer elements than this does not repay waking a thread.
inline constexpr int64_t GRAIN_SIZE = 32768;
}  // namespace internal

namespace detail {
MINIC10_API void run_in_chunks(int64_t begin, int64_t end, int64_t grain_size, int max_chunks,
                               function_ref<void(int64_t, int64_t)> body);
}

constexpr int64_t divup(int64_t x, int64_t y) { return (x + y - 1) / y; }

/// Calls `body(first, last)` on chunks of [begin, end), at most one for each thread. The first exception is
/// rethrown once all have ended. A nested loop runs on its caller's thread.
template <class Body>
void parallel_for(int64_t begin, int64_t end, int64_t grain_size, const Body& body) {
  if (begin >= end) return;
  if (end - begin <= grain_size)
    body(begin, end);
  else
    detail::run_in_chunks(begin, end, grain_size, get_num_threads(),
                          [&](int64_t first, int64_t last) { body(first, last); });
}

/// Combines `body(first, last, identity)` over the chunks, in their order.
template <class T, class Body, class Combine>
T parallel_reduce(int64_t begin, int64_t end, int64_t grain_size, const T& identity, const Body& body,
                  const Combine& combine) {
  if (begin >= end) return identity;
  if (end - begin <= grain_size || in_parallel_region()) return body(begin, end, identity);
  std::vector<std::optional<T>> partial(get_num_threads());
  detail::run_in_chunks(begin, end, grain_size, int(partial.size()), [&](int64_t first, int64_t last) {
    partial[get_thread_num()] = body(first, last, identity);
  });
  T total = identity;
  for (const auto& part : partial)
    if (part) total = combine(total, *part);
  return total;
}

MINIC10_END_NAMESPACE
