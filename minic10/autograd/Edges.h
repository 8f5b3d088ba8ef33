// How tensors are tied to the graph.
//
// Note [Views and writes]
// A view holds its base. A recorded write to a view is a step of the base: the gradient of the written part
// goes through the operator, and the rest passes by. Every view notes the version at which its history was
// made. When that has changed, its history is made anew, as a strided window on the present base. A view that
// could not be replayed like this is refused instead: one from no-grad mode, one of several, or one from a
// Function.
#pragma once

#include "autograd/Graph.h"

MINIC10_BEGIN_NAMESPACE
namespace autograd {

struct Geometry {
  Geometry(IntArrayRef its_sizes, IntArrayRef its_strides, int64_t its_offset)
      : sizes(its_sizes.vec()), strides(its_strides.vec()), offset(its_offset) {}
  explicit Geometry(const Tensor& tensor)
      : Geometry(tensor.sizes(), tensor.strides(), tensor.storage_offset()) {}

  std::vector<int64_t> sizes, strides;
  int64_t offset;
};

inline Tensor base_of(const Tensor& view) {
  return Tensor(TensorImplPtr::reclaim_copy(impl_of(view).base()));
}

/// Where the gradient of `tensor` goes.
Edge edge_of(const Tensor& tensor);
/// The node that made it, or null for a leaf.
NodePtr producer_of(const Tensor& tensor);

/// Unlike `producer_of`, it does not renew a view. So, as in libtorch, a view of a plain tensor counts as a
/// leaf until it is first used after its base got a history.
inline bool has_producer(const TensorImpl& impl) { return impl.history() && !impl.history()->is_leaf; }

/// Makes `tensor` the result of a step.
void set_producer(const Tensor& tensor, Edge edge);
/// The same for a tensor that had a history. Its retained gradient moves along, and its hooks stay behind.
void replace_producer(const Tensor& tensor, Edge edge);
/// Makes `tensor` a leaf that takes no gradient.
void clear_history(const Tensor& tensor);

/// Throws unless a write to `tensor` can be recorded.
void check_can_record_write(const Tensor& tensor);
/// The step `edge` has written `tensor`, which it had as its argument number `argument`.
void record_write(const Tensor& tensor, Edge edge, size_t argument);

/// A tensor that `backward` needs. It holds no more of the graph than its node does, so it closes no cycle.
class SavedTensor {
 public:
  SavedTensor() = default;
  static SavedTensor input(const Tensor& tensor);
  static SavedTensor result(const Tensor& tensor, size_t output);

  void check_unchanged(const GraphNode& user) const { checked_original(user); }
  enum class With : uint8_t { Values, History };
  Tensor unpack(const GraphNode& user, const Step& step, With wanted) const;

 private:
  explicit SavedTensor(const Tensor& tensor);
  /// Undefined if it is gone. Throws if the tensor has been written.
  Tensor checked_original(const GraphNode& user) const;

  WeakTensor original_;  // while it lives it is used, so that `backward` sees what `set_data` has put there
  Tensor values_;
  Edge edge_;
  uint32_t version_ = 0;
  bool is_result_ = false;
};

[[noreturn]] void refuse_second_pass(const GraphNode& node);

}  // namespace autograd
MINIC10_END_NAMESPACE
