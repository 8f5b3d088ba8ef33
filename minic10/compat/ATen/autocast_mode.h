// What an extension's own Autocast kernels call.
#pragma once

#include <ATen/ATen.h>
#include <torch/library.h>

MINIC10_BEGIN_NAMESPACE
namespace autocast {

inline bool is_eligible(const Tensor& tensor, DeviceType device = kCUDA) {
  return tensor.defined() && tensor.is_floating_point() && tensor.device().type() == device;
}

/// libtorch also remembers the casts of leaves, which changes no result.
inline Tensor cached_cast(ScalarType dtype, const Tensor& tensor, DeviceType device = kCUDA) {
  if (!is_eligible(tensor, device) || tensor.scalar_type() == kDouble) return tensor;
  return tensor.to(dtype);
}

inline std::optional<Tensor> cached_cast(ScalarType dtype, const std::optional<Tensor>& tensor,
                                         DeviceType device = kCUDA) {
  if (!tensor) return std::nullopt;
  return cached_cast(dtype, *tensor, device);
}

inline std::vector<Tensor> cached_cast(ScalarType dtype, TensorList tensors, DeviceType device = kCUDA) {
  std::vector<Tensor> results;
  for (const Tensor& tensor : tensors) results.push_back(cached_cast(dtype, tensor, device));
  return results;
}

template <class T, class = std::enable_if_t<std::is_arithmetic_v<T> || std::is_same_v<T, IntArrayRef>>>
T cached_cast(ScalarType, T other, DeviceType = kCUDA) {
  return other;
}

/// The wider of `dtype` and the types of those arguments that autocast would cast.
template <class... Args>
ScalarType promote_type(ScalarType dtype, DeviceType device, const Args&... args) {
  const auto widen = [&](const auto& argument) {
    if constexpr (std::is_convertible_v<decltype(argument), TensorList>) {
      for (const Tensor& tensor : TensorList(argument))
        if (is_eligible(tensor, device) && tensor.scalar_type() == kFloat) dtype = kFloat;
    }
  };
  (widen(args), ...);
  return dtype;
}

}  // namespace autocast
MINIC10_END_NAMESPACE
