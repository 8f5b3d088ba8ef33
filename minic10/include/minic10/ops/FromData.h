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
  TensorData(T value) : values_{Scalar(value)}, widest_(type_of(value)) {}
  TensorData(std::initializer_list<TensorData> rows) : TensorData(stacked(rows)) {}
  template <class T>
  TensorData(ArrayRef<T> values) : TensorData(values.vec()) {}
  template <class T>
  TensorData(const std::vector<T>& values) : sizes_{int64_t(values.size())}, widest_(type_of(T())) {
    values_.reserve(values.size());
    for (T value : values) values_.emplace_back(value);
  }

  MINIC10_CPU_API static TensorData stacked(ArrayRef<TensorData> rows);
  MINIC10_CPU_API Tensor to_tensor(TensorOptions options) const;

 private:
  /// libtorch widens int and the floating-point types, and keeps the narrower integers.
  template <class T>
  static ScalarType type_of([[maybe_unused]] T value) {
    if constexpr (std::is_same_v<T, uint8_t> || std::is_same_v<T, int8_t> || std::is_same_v<T, int16_t> ||
                  std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>)
      return scalar_type_of<T>;
    else
      return Scalar(value).type();
  }

  std::vector<int64_t> sizes_;
  std::vector<Scalar> values_;
  ScalarType widest_ = kDouble;
};

/// Unless `options` has a dtype, int gives int64, and float and double the default dtype.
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
