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

}  // namespace autocast
MINIC10_END_NAMESPACE
