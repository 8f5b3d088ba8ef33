// Where gradients end up: in the `grad` of a leaf or of a tensor that retains it, and in hooks.
#pragma once

#include "autograd/Graph.h"

MINIC10_BEGIN_NAMESPACE
namespace autograd {

/// Where the gradient of a tensor with a history is kept. The caller holds that history's `grad_mutex`.
GradientSlot& slot_of(const Tensor& tensor);
/// Puts a gradient there.
void store_gradient(const Tensor& tensor, Tensor gradient);

/// The node that adds to the `grad` of `leaf`.
NodePtr make_accumulator(const Tensor& leaf);

/// Whether nobody else can see the memory of `gradient`, so that it may be written or kept.
bool can_take_over(const Tensor& gradient);

/// Passes the gradients of a node's outputs through their hooks, and then to the tensors that retain them.
void show_to_watchers(const GraphNode& node, std::span<Tensor> gradients);

}  // namespace autograd
MINIC10_END_NAMESPACE
