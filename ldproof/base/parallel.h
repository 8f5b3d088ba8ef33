#pragma once

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace ldproof {

// Runs `work` on another core, and waits for it at the end of the scope. Without a core or a thread to spare
// it does not run at all, and an exception ends it, so the work must be such as others would otherwise do.
class SideThread {
 public:
  explicit SideThread(std::function<void()> work);
  SideThread(const SideThread&) = delete;
  SideThread& operator=(const SideThread&) = delete;
  ~SideThread();

 private:
  std::function<void()> work_;
  cpu_set_t cores_;
  pthread_t thread_ = {};
  bool started_ = false;
};

// Calls `work` for each index on the usable cores, and rethrows the first exception. A nested call runs
// on its caller's thread.
void parallel_for(size_t count, const std::function<void(size_t)>& work);

// A value that is computed on first use, by one thread. A computation that throws is tried again.
template <class T>
class Lazy {
 public:
  template <class Compute>
  const T& get(Compute&& compute) const {
    if (!ready_.load(std::memory_order_acquire)) {
      std::lock_guard lock(mutex_);
      if (!value_) value_.emplace(compute());
      ready_.store(true, std::memory_order_release);
    }
    return *value_;
  }

 private:
  mutable std::atomic<bool> ready_{false};
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

// One Lazy value per key. References stay valid for the life of the table.
template <class Key, class T, class Hash = std::hash<Key>>
class Memo {
 public:
  template <class Compute>
  const T& get(const Key& key, Compute&& compute) const {
    std::unique_lock lock(mutex_);
    const Lazy<T>& slot = slots_[key];
    lock.unlock();
    return slot.get(compute);
  }

 private:
  mutable std::mutex mutex_;
  mutable std::unordered_map<Key, Lazy<T>, Hash> slots_;
};

}  // namespace ldproof
