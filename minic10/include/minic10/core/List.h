// The list type of operator signatures.
#pragma once

#include <minic10/util/ArrayRef.h>

MINIC10_BEGIN_NAMESPACE

/// Unlike libtorch's, its copies do not share their elements.
template <class T>
struct List : std::vector<T> {
  using std::vector<T>::vector;
  List() = default;
  List(std::vector<T> elements) : std::vector<T>(std::move(elements)) {}
  explicit List(ArrayRef<T> elements) : std::vector<T>(elements.begin(), elements.end()) {}
  T get(size_t index) const { return this->at(index); }
  void set(size_t index, T value) { this->at(index) = std::move(value); }
  std::vector<T> vec() const { return *this; }
  List copy() const { return *this; }
};

template <class Key, class Value>
class Dict;

MINIC10_END_NAMESPACE
