// Reference counting with the counts inside the object, so that a handle is one pointer.
#pragma once

#include <minic10/util/Exception.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

MINIC10_BEGIN_NAMESPACE

namespace detail {
struct RefCounts;
template <class T>
struct DefaultNullType {
  static constexpr T* singleton() noexcept { return nullptr; }
};
}  // namespace detail

class MINIC10_API intrusive_ptr_target {
 protected:
  constexpr intrusive_ptr_target() noexcept = default;
  // The counts belong to an address, not to a value, so copies start afresh.
  intrusive_ptr_target(const intrusive_ptr_target&) noexcept {}
  intrusive_ptr_target& operator=(const intrusive_ptr_target&) noexcept { return *this; }
  virtual ~intrusive_ptr_target() = default;

  /// Runs when the last strong reference goes while weak ones remain. Otherwise only the destructor runs.
  virtual void release_resources() {}

 private:
  friend struct detail::RefCounts;
  mutable std::atomic<uint64_t> counts_{0};
};

namespace detail {

// Note [One word for both counts]
// The low half counts strong references. The high half counts weak ones, plus one for all the strong ones
// together. One load can then prove that a handle is the only one, and its object dies with no atomic write.
struct RefCounts {
  using Target = intrusive_ptr_target;
  static constexpr uint64_t kStrong = 1, kWeak = uint64_t{1} << 32, kUnique = kStrong + kWeak;

  static void adopt(const Target* t) { t->counts_.store(kUnique, std::memory_order_relaxed); }
  static uint32_t strong(const Target* t) { return uint32_t(t->counts_.load(std::memory_order_acquire)); }
  static uint32_t weak(const Target* t) { return uint32_t(t->counts_.load(std::memory_order_acquire) >> 32); }
  static bool is_only_reference(const Target* t) {
    return t->counts_.load(std::memory_order_acquire) == kUnique;
  }
  static void add(const Target* t, uint64_t unit) { t->counts_.fetch_add(unit, std::memory_order_relaxed); }

  static bool add_strong_if_alive(const Target* t) {
    uint64_t seen = t->counts_.load(std::memory_order_relaxed);
    while (uint32_t(seen) != 0)
      if (t->counts_.compare_exchange_weak(seen, seen + kStrong, std::memory_order_acquire)) return true;
    return false;
  }

  MINIC10_API static void drop_strong(const Target* t) noexcept;
  MINIC10_API static void drop_weak(const Target* t) noexcept;
};

}  // namespace detail

/// `NullType::singleton()` is the value of an empty pointer. It is never counted.
template <class T, class NullType = detail::DefaultNullType<T>>
class intrusive_ptr final {
  using Counts = detail::RefCounts;
  template <class From>
  using IfConvertible = std::enable_if_t<std::is_convertible_v<From*, T*>>;

 public:
  using element_type = T;

  intrusive_ptr() noexcept = default;
  intrusive_ptr(std::nullptr_t) noexcept {}
  intrusive_ptr(const intrusive_ptr& other) noexcept : target_(other.target_) { retain(); }
  intrusive_ptr(intrusive_ptr&& other) noexcept : target_(other.release()) {}
  template <class From, class FromNull, class = IfConvertible<From>>
  intrusive_ptr(intrusive_ptr<From, FromNull> other) noexcept
      : target_(other ? other.release() : NullType::singleton()) {}
  ~intrusive_ptr() {
    if (defined()) Counts::drop_strong(target_);
  }
  intrusive_ptr& operator=(intrusive_ptr other) & noexcept {
    swap(other);
    return *this;
  }

  template <class... Args>
  static intrusive_ptr make(Args&&... args) {
    return unsafe_steal_from_new(new T(std::forward<Args>(args)...));
  }
  /// Takes an object that came straight from `new`.
  static intrusive_ptr unsafe_steal_from_new(T* fresh) noexcept {
    Counts::adopt(fresh);
    return reclaim(fresh);
  }
  /// Takes over the reference that `release()` gave out.
  static intrusive_ptr reclaim(T* owned) noexcept {
    intrusive_ptr result;
    result.target_ = owned;
    return result;
  }
  /// Adds a reference to an object that some other intrusive_ptr owns.
  static intrusive_ptr reclaim_copy(T* borrowed) {
    MINIC10_CHECK(borrowed == NullType::singleton() || Counts::strong(borrowed) > 0,
                  "reclaim_copy: no intrusive_ptr owns this object");
    intrusive_ptr result = reclaim(borrowed);
    result.retain();
    return result;
  }
  static intrusive_ptr unsafe_reclaim_from_nonowning(T* borrowed) { return reclaim_copy(borrowed); }

  T* release() noexcept { return std::exchange(target_, NullType::singleton()); }
  void reset() noexcept { intrusive_ptr().swap(*this); }
  void swap(intrusive_ptr& other) noexcept { std::swap(target_, other.target_); }

  T* get() const noexcept { return target_; }
  T& operator*() const noexcept { return *target_; }
  T* operator->() const noexcept { return target_; }
  bool defined() const noexcept { return target_ != NullType::singleton(); }
  explicit operator bool() const noexcept { return defined(); }
  uint32_t use_count() const noexcept { return defined() ? Counts::strong(target_) : 0; }
  uint32_t weak_use_count() const noexcept { return defined() ? Counts::weak(target_) : 0; }
  bool unique() const noexcept { return use_count() == 1; }

  friend bool operator==(const intrusive_ptr& a, const intrusive_ptr& b) { return a.get() == b.get(); }
  friend bool operator!=(const intrusive_ptr& a, const intrusive_ptr& b) { return a.get() != b.get(); }
  friend bool operator<(const intrusive_ptr& a, const intrusive_ptr& b) { return a.get() < b.get(); }

 private:
  void retain() noexcept {
    if (defined()) Counts::add(target_, Counts::kStrong);
  }
  T* target_ = NullType::singleton();
};

template <class T, class NullType = detail::DefaultNullType<T>, class... Args>
intrusive_ptr<T, NullType> make_intrusive(Args&&... args) {
  return intrusive_ptr<T, NullType>::make(std::forward<Args>(args)...);
}

template <class T, class NullType = detail::DefaultNullType<T>>
class weak_intrusive_ptr final {
  using Counts = detail::RefCounts;
  using Strong = intrusive_ptr<T, NullType>;

 public:
  weak_intrusive_ptr() noexcept = default;
  explicit weak_intrusive_ptr(const Strong& strong) noexcept : target_(strong.get()) { retain(); }
  weak_intrusive_ptr(const weak_intrusive_ptr& other) noexcept : target_(other.target_) { retain(); }
  weak_intrusive_ptr(weak_intrusive_ptr&& other) noexcept : target_(other.release()) {}
  ~weak_intrusive_ptr() {
    if (defined()) Counts::drop_weak(target_);
  }
  weak_intrusive_ptr& operator=(weak_intrusive_ptr other) & noexcept {
    swap(other);
    return *this;
  }
  weak_intrusive_ptr& operator=(const Strong& strong) & noexcept {
    weak_intrusive_ptr(strong).swap(*this);
    return *this;
  }

  static weak_intrusive_ptr reclaim(T* owned) noexcept {
    weak_intrusive_ptr result;
    result.target_ = owned;
    return result;
  }
  T* release() noexcept { return std::exchange(target_, NullType::singleton()); }
  void reset() noexcept { weak_intrusive_ptr().swap(*this); }
  void swap(weak_intrusive_ptr& other) noexcept { std::swap(target_, other.target_); }

  Strong lock() const noexcept {
    return defined() && Counts::add_strong_if_alive(target_) ? Strong::reclaim(target_) : Strong();
  }
  uint32_t use_count() const noexcept { return defined() ? Counts::strong(target_) : 0; }
  uint32_t weak_use_count() const noexcept { return defined() ? Counts::weak(target_) : 0; }
  bool expired() const noexcept { return use_count() == 0; }

 private:
  bool defined() const noexcept { return target_ != NullType::singleton(); }
  void retain() noexcept {
    if (defined()) Counts::add(target_, Counts::kWeak);
  }
  T* target_ = NullType::singleton();
};

MINIC10_END_NAMESPACE
