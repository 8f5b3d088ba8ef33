#pragma once

#include <torch/types.h>

namespace torch::utils {
using minic10::flatten_dense_tensors;
using minic10::unflatten_dense_tensors;
}  // namespace torch::utils
