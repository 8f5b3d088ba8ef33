#pragma once

#include <ATen/ATen.h>
#include <torch/library.h>
#include <torch/version.h>

MINIC10_BEGIN_NAMESPACE
namespace torch_cuda_frontend {
inline void synchronize(int64_t device = -1) {
  detail::cuda_host::synchronize(Device(kCUDA, device).index());
}
inline void manual_seed(uint64_t seed) {
  if (Context::hasCUDA()) detail::cuda_host::manual_seed(seed, false);
}
inline void manual_seed_all(uint64_t seed) {
  if (Context::hasCUDA()) detail::cuda_host::manual_seed(seed, true);
}
}  // namespace torch_cuda_frontend
MINIC10_END_NAMESPACE

namespace torch::cuda {
using namespace minic10::torch_cuda_frontend;
inline constexpr auto is_available = minic10::Context::hasCUDA;
inline constexpr auto device_count = minic10::Context::cuda_device_count;
}  // namespace torch::cuda

namespace torch::autograd {
using Variable = Tensor;
using variable_list = std::vector<Tensor>;
using tensor_list = std::vector<Tensor>;
using minic10::AutoGradMode;
using minic10::GradMode;
using minic10::increment_version;
namespace impl {
inline constexpr auto bump_version = minic10::increment_version;
}
}  // namespace torch::autograd
