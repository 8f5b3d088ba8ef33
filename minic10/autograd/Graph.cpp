#include "autograd/Graph.h"

#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace autograd {

uint64_t GraphNode::next_sequence_number() {
  static std::atomic<uint64_t> count{0};
  return count.fetch_add(1, std::memory_order_relaxed);
}

void GraphNode::destroy(GraphNode* node) noexcept {
  struct Queue {
    GraphNode* first = nullptr;
    bool is_draining = false;
  };
  thread_local constinit Queue thread_queue;
  Queue& queue = thread_queue;
  node->next_to_destroy_ = std::exchange(queue.first, node);
  if (std::exchange(queue.is_draining, true)) return;
  while (queue.first) delete std::exchange(queue.first, queue.first->next_to_destroy_);
  queue.is_draining = false;
}

void fit_to_input(Tensor& gradient, const NodeInput& input, const GraphNode& node) {
  const IntArrayRef sizes = input.sizes;
  if (gradient.sizes() != sizes) {
    bool broadcasts = int64_t(sizes.size()) <= gradient.dim();
    for (size_t d = 1; broadcasts && d <= sizes.size(); ++d)
      broadcasts = sizes[sizes.size() - d] == 1 || sizes[sizes.size() - d] == gradient.size(-int64_t(d));
    MINIC10_CHECK(broadcasts, "function ", node.name(), " returned an invalid gradient at index ",
                  input.argument, ": it has shape ", gradient.sizes(), ", and the input ", sizes);
    gradient = gradient.sum_to_size(sizes);
  }
  if (gradient.scalar_type() == input.dtype && gradient.device() == input.device) return;
  gradient = gradient.to(input.device, input.dtype);
}

}  // namespace autograd
MINIC10_END_NAMESPACE
