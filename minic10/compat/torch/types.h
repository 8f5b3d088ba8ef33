#pragma once

#include <ATen/ATen.h>
#include <torch/library.h>
#include <torch/version.h>

MINIC10_BEGIN_NAMESPACE
namespace compat {

constexpr bool has_gpu() { return false; }

}  // namespace compat
MINIC10_END_NAMESPACE

namespace torch::cuda {
inline constexpr auto is_available = minic10::compat::has_gpu;
}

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
