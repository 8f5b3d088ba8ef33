// The graph of minic10's own engine. Each node is one step that was recorded, and points to the steps that
// made its inputs.
#pragma once

#include <minic10/autograd/Engine.h>

#include <mutex>
#include <span>

#include "core/History.h"

MINIC10_BEGIN_NAMESPACE
namespace autograd {

using NodePtr = std::shared_ptr<GraphNode>;

/// One output of a node. It has no node for a tensor that takes no gradient.
struct Edge {
  NodePtr node;
  uint32_t output = 0;
};

/// A tensor that went into a step: where its gradient goes, and what that must look like.
struct NodeInput {
  NodeInput(Edge source, const Tensor& tensor, size_t position, size_t position_in_list = 0)
      : edge(std::move(source)),
        sizes(tensor.sizes()),
        element(uint32_t(position_in_list)),
        argument(uint32_t(position)),
        dtype(tensor.scalar_type()),
        device(tensor.device()) {}

  Edge edge;
  InlineVector<int64_t, 4> sizes;
  uint32_t element, argument;
  ScalarType dtype;
  Device device;
};

/// A removed hook leaves a null, so that the positions of the others hold.
struct HookList {
  std::vector<std::shared_ptr<Engine::Hook>> hooks;
};

using WeakTensor = weak_intrusive_ptr<TensorImpl, UndefinedTensorImpl>;

/// Who wants to see the gradient of one output.
struct Watcher {
  uint32_t output;
  std::shared_ptr<HookList> hooks;
  WeakTensor retainer;
};

/// One run of a node. An undefined gradient stands for zeros.
struct Step {
  /// What the graph has for this node's results. For a write to a view, that is not the node itself.
  const NodePtr& producer;
  std::span<Tensor> output_gradients;
  ArrayRef<bool> is_wanted;  // these two have an element for each input
  std::span<Tensor> input_gradients;
};

class GraphNode : public Node {
 public:
  explicit GraphNode(uint64_t sequence_number = next_sequence_number()) : sequence(sequence_number) {}

  virtual void apply(const Step& step) = 0;
  /// Frees the saved tensors.
  virtual void release() {}

  std::vector<NodeInput> inputs;  // only those that take a gradient
  std::vector<Watcher> watchers;
  /// Of the nodes that are ready, the one with the highest runs first, as in libtorch.
  const uint64_t sequence;
  uint32_t output_count = 1;

  /// Deletes a node. The nodes that only it kept alive follow in a loop, since a graph may be far deeper than
  /// the stack.
  static void destroy(GraphNode* node) noexcept;

 private:
  static uint64_t next_sequence_number();
  GraphNode* next_to_destroy_ = nullptr;
};

template <class Kind, class... Args>
std::shared_ptr<Kind> make_node(Args&&... args) {
  return std::shared_ptr<Kind>(new Kind(std::forward<Args>(args)...), GraphNode::destroy);
}

inline TensorImpl& impl_of(const Tensor& tensor) { return *tensor.unsafeGetTensorImpl(); }

/// Sums a gradient to the shape of `input` and casts it to its dtype. Throws if it cannot be one.
void fit_to_input(Tensor& gradient, const NodeInput& input, const GraphNode& node);

/// Runs the graph. Without `captured` it adds to `grad`; otherwise that gets the gradients of the pass's
/// inputs.
void run_pass(const Engine::Pass& pass, variable_list* captured);

/// `Engine::record`.
variable_list record_function(std::shared_ptr<FunctionCall> call, TensorList inputs, TensorList outputs,
                              const AutogradContext::Marks& marks);

Engine& own_engine();

}  // namespace autograd
MINIC10_END_NAMESPACE
