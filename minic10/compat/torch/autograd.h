#pragma once

#include <minic10/autograd/Function.h>
#include <torch/types.h>

MINIC10_BEGIN_NAMESPACE
namespace autograd {

inline bool any_variable_requires_grad(const variable_list& variables) {
  return std::any_of(variables.begin(), variables.end(), std::mem_fn(&Tensor::requires_grad));
}

inline Variable make_variable(const Tensor& data, bool requires_grad = false,
                              bool /*allow_tensor_metadata_change*/ = true) {
  return data.data().requires_grad_(requires_grad);
}

inline bool isDifferentiableType(ScalarType dtype) { return isFloatingType(dtype) || isComplexType(dtype); }

}  // namespace autograd
MINIC10_END_NAMESPACE

namespace torch::autograd {
using minic10::autograd::any_variable_requires_grad;
using minic10::autograd::AutogradContext;
using minic10::autograd::backward;
using minic10::autograd::Function;
using minic10::autograd::grad;
using minic10::autograd::isDifferentiableType;
using minic10::autograd::make_variable;
using minic10::autograd::Node;
}  // namespace torch::autograd
