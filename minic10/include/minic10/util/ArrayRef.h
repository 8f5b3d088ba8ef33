// A borrowed, read-only run of elements: the type of every list parameter.
#pragma once

#include <minic10/util/Exception.h>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <type_traits>
#include <vector>

MINIC10_BEGIN_NAMESPACE

namespace detail {
template <class Container, class T>
using IfArrayOf = std::enable_if_t<std::is_same_v<
    std::remove_cv_t<std::remove_pointer_t<decltype(std::declval<const Container&>().data())>>, T>>;
}

template <class T>
class ArrayRef final {
 public:
  using value_type = T;
  using iterator = const T*;
  using const_iterator = const T*;
  using size_type = size_t;

  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T& one) : data_(&one), size_(1) {}
  constexpr ArrayRef(const T* data, size_t size) : data_(data), size_(size) {}
  template <class End, class = std::enable_if_t<std::is_convertible_v<End*, const T*>>>
  constexpr ArrayRef(const T* begin, End* end) : data_(begin), size_(end - begin) {}
  constexpr ArrayRef(const std::initializer_list<T>& list) : ArrayRef(list.begin(), list.size()) {}
  template <size_t N>
  constexpr ArrayRef(const T (&array)[N]) : data_(array), size_(N) {}
  template <class Container, class = detail::IfArrayOf<Container, T>>
  constexpr ArrayRef(const Container& container) : data_(container.data()), size_(container.size()) {}

  constexpr const T* data() const { return data_; }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr iterator begin() const { return data_; }
  constexpr iterator end() const { return data_ + size_; }
  constexpr iterator cbegin() const { return begin(); }
  constexpr iterator cend() const { return end(); }
  constexpr auto rbegin() const { return std::reverse_iterator<iterator>(end()); }
  constexpr auto rend() const { return std::reverse_iterator<iterator>(begin()); }

  constexpr const T& operator[](size_t index) const { return data_[index]; }
  const T& at(size_t index) const {
    MINIC10_CHECK_INDEX(index < size_, "ArrayRef: index ", index, " is out of range for length ", size_);
    return data_[index];
  }
  const T& front() const { return at(0); }
  const T& back() const { return at(size_ - 1); }

  ArrayRef slice(size_t start, size_t count) const {
    MINIC10_CHECK_INDEX(start <= size_ && count <= size_ - start, "ArrayRef: ", count, " elements from ",
                        start, " do not fit length ", size_);
    return ArrayRef(data_ + start, count);
  }
  ArrayRef slice(size_t start) const { return slice(start, size_ - start); }
  std::vector<T> vec() const { return std::vector<T>(begin(), end()); }

  constexpr bool equals(ArrayRef other) const {
    if (size_ != other.size_) return false;
    for (size_t i = 0; i < size_; ++i)
      if (!(data_[i] == other.data_[i])) return false;
    return true;
  }
  friend constexpr bool operator==(ArrayRef a, ArrayRef b) { return a.equals(b); }
  friend constexpr bool operator!=(ArrayRef a, ArrayRef b) { return !a.equals(b); }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

template <class T>
std::ostream& operator<<(std::ostream& stream, ArrayRef<T> list) {
  stream << '[';
  for (size_t i = 0; i < list.size(); ++i) stream << (i ? ", " : "") << list[i];
  return stream << ']';
}

/// Unlike a plain std::optional<ArrayRef<T>>, it also accepts `1` and `{0, 1}`.
template <class T>
class OptionalArrayRef final : public std::optional<ArrayRef<T>> {
  using Base = std::optional<ArrayRef<T>>;

 public:
  constexpr OptionalArrayRef() = default;
  constexpr OptionalArrayRef(std::nullopt_t) {}
  constexpr OptionalArrayRef(const Base& value) : Base(value) {}
  constexpr OptionalArrayRef(const T& one) : Base(ArrayRef<T>(one)) {}
  constexpr OptionalArrayRef(const std::initializer_list<T>& list) : Base(ArrayRef<T>(list)) {}
  template <class Container, class = detail::IfArrayOf<Container, T>>
  constexpr OptionalArrayRef(const Container& container) : Base(ArrayRef<T>(container)) {}
};

using IntArrayRef = ArrayRef<int64_t>;
using OptionalIntArrayRef = OptionalArrayRef<int64_t>;

MINIC10_END_NAMESPACE
