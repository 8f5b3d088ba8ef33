#pragma once

#include <ATen/ATen.h>
#include <torch/library.h>
#include <torch/version.h>

namespace torch::cuda {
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
