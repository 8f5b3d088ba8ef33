// What a tensor holds for minic10's own autograd. Most tensors have none.
#pragma once

#include <minic10/core/TensorImpl.h>

#include <mutex>

MINIC10_BEGIN_NAMESPACE

class TensorBase;

namespace autograd {
class GraphNode;
struct HookList;
}  // namespace autograd

namespace detail {

struct History {
  MINIC10_OUT_OF_LINE ~History() = default;  // few tensors have one

  /// The step that made the tensor, or for a leaf the one that adds to `grad`.
  std::shared_ptr<autograd::GraphNode> node;
  uint32_t output = 0;
  bool is_leaf = true;
  bool retains_grad = false;
  bool mirrors_torch = false;  // `grad` is a copy of what torch has
  std::shared_ptr<autograd::HookList> hooks;

  std::mutex grad_mutex;
  std::shared_ptr<TensorBase> grad;  // a GradientSlot, made on first use

  /// See `TensorImpl::use_own_counter`.
  std::shared_ptr<std::atomic<uint32_t>> counter;
};

}  // namespace detail
MINIC10_END_NAMESPACE
