// A vector of plain values that allocates only beyond N elements. Shapes live in these.
#pragma once

#include <minic10/util/ArrayRef.h>

MINIC10_BEGIN_NAMESPACE

template <class T, size_t N>
class InlineVector final {
  static_assert(std::is_trivially_copyable_v<T> && N > 0);

 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  InlineVector() {}  // not defaulted: value initialisation would clear the inline elements
  explicit InlineVector(size_t count, T value = T()) { resize(count, value); }
  InlineVector(std::initializer_list<T> list) { append(list.begin(), list.end()); }
  explicit InlineVector(ArrayRef<T> list) { append(list.begin(), list.end()); }
  template <class It, class = std::enable_if_t<!std::is_integral_v<It>>>
  InlineVector(It first, It last) {
    append(first, last);
  }
  InlineVector(const InlineVector& other) { append(other.begin(), other.end()); }
  InlineVector& operator=(const InlineVector& other) {
    if (this != &other) assign(other.begin(), other.end());
    return *this;
  }
  ~InlineVector() {
    if (data_ != inline_) delete[] data_;
  }

  T* data() { return data_; }
  const T* data() const { return data_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](size_t index) { return data_[index]; }
  const T& operator[](size_t index) const { return data_[index]; }
  T& front() { return data_[0]; }
  const T& front() const { return data_[0]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void reserve(size_t capacity) {
    if (MINIC10_UNLIKELY(capacity > capacity_)) grow(capacity);
  }
  void resize(size_t count, T value = T()) {
    reserve(count);
    for (size_t i = size_; i < count; ++i) data_[i] = value;
    size_ = count;
  }
  void clear() { size_ = 0; }
  void push_back(T value) {
    reserve(size_ + 1);
    data_[size_++] = value;
  }
  void emplace_back(T value) { push_back(value); }
  void pop_back() { --size_; }
  template <class It>
  void append(It first, It last) {
    for (; first != last; ++first) push_back(*first);
  }
  template <class It>
  void assign(It first, It last) {
    clear();
    append(first, last);
  }
  T* insert(const T* position, T value) {
    const size_t index = position - data_;
    push_back(value);
    for (size_t i = size_ - 1; i > index; --i) data_[i] = data_[i - 1];
    data_[index] = value;
    return data_ + index;
  }
  T* erase(const T* position) {
    const size_t index = position - data_;
    for (size_t i = index + 1; i < size_; ++i) data_[i - 1] = data_[i];
    --size_;
    return data_ + index;
  }

  friend bool operator==(const InlineVector& a, const InlineVector& b) { return ArrayRef<T>(a).equals(b); }
  friend bool operator!=(const InlineVector& a, const InlineVector& b) { return !(a == b); }
  friend std::ostream& operator<<(std::ostream& stream, const InlineVector& list) {
    return stream << ArrayRef<T>(list);
  }

 private:
  MINIC10_COLD void grow(size_t needed) {
    const size_t capacity = needed > 2 * capacity_ ? needed : 2 * capacity_;
    T* larger = new T[capacity];
    for (size_t i = 0; i < size_; ++i) larger[i] = data_[i];
    if (data_ != inline_) delete[] data_;
    data_ = larger;
    capacity_ = capacity;
  }

  T* data_ = inline_;
  size_t size_ = 0;
  size_t capacity_ = N;
  T inline_[N];
};

using DimVector = InlineVector<int64_t, 6>;

MINIC10_END_NAMESPACE
