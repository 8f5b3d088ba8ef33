// A value that is either owned or borrowed. Borrowing a handle leaves its reference count alone.
#pragma once

#include <minic10/util/Macros.h>

#include <optional>
#include <utility>

MINIC10_BEGIN_NAMESPACE

template <class T>
class MaybeOwned final {
 public:
  MaybeOwned() = default;

  /// `value` must outlive the result and its copies.
  static MaybeOwned borrowed(const T& value) {
    MaybeOwned result;
    result.borrowed_ = &value;
    return result;
  }
  static MaybeOwned owned(T&& value) { return owned(std::in_place, std::move(value)); }
  template <class... Args>
  static MaybeOwned owned(std::in_place_t, Args&&... args) {
    MaybeOwned result;
    result.owned_.emplace(std::forward<Args>(args)...);
    return result;
  }

  bool unsafeIsBorrowed() const { return !owned_; }
  const T* operator->() const { return owned_ ? &*owned_ : borrowed_; }
  const T& operator*() const& { return *operator->(); }
  T operator*() && { return owned_ ? std::move(*owned_) : T(*borrowed_); }

 private:
  const T* borrowed_ = nullptr;
  std::optional<T> owned_;
};

MINIC10_END_NAMESPACE
