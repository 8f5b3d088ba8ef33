// Tensors from the caller's data: `tensor` copies it and `from_blob` borrows it.
#pragma once

#include <minic10/ops/Tensor.h>

#include <functional>

MINIC10_BEGIN_NAMESPACE

/// A number, an array, or braces nested to any depth.
class TensorData final {
 public:
  TensorData() : sizes_{0} {}
  template <class T, class = std::enable_if_t<std::is_constructible_v<Scalar, T>>>
  TensorData(T value) : values_{Scalar(value)}, widest_(values_[0].type()) {}
  TensorData(std::initializer_list<TensorData> rows) : TensorData(stacked(rows)) {}
  template <class T>
  TensorData(ArrayRef<T> values) : TensorData(values.vec()) {}
  template <class T>
  TensorData(const std::vector<T>& values) : sizes_{int64_t(values.size())}, widest_(Scalar(T()).type()) {
    values_.reserve(values.size());
    for (T value : values) values_.emplace_back(value);
  }

  MINIC10_CPU_API static TensorData stacked(ArrayRef<TensorData> rows);
  MINIC10_CPU_API Tensor to_tensor(TensorOptions options) const;

 private:
  std::vector<int64_t> sizes_;
  std::vector<Scalar> values_;
  ScalarType widest_ = kDouble;
};

/// Unless `options` has a dtype, integers give int64 and floating-point numbers the default dtype.
inline Tensor tensor(const TensorData& data, TensorOptions options = {}) { return data.to_tensor(options); }

using Deleter = std::function<void(void*)>;

/// `deleter`, if any, gets `data` when the last view goes. If this throws, the caller still owns `data`.
MINIC10_CPU_API Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, Deleter deleter,
                                 TensorOptions options = {});
MINIC10_CPU_API Tensor from_blob(void* data, IntArrayRef sizes, Deleter deleter, TensorOptions options = {});
inline Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, TensorOptions options = {}) {
  return from_blob(data, sizes, strides, Deleter(), options);
}
inline Tensor from_blob(void* data, IntArrayRef sizes, TensorOptions options = {}) {
  return from_blob(data, sizes, Deleter(), options);
}

MINIC10_END_NAMESPACE
