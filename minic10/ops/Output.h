// The rules for writing to a tensor that the caller already has. They run before the first write, so an
// operator that throws has changed nothing.
#pragma once

#include <minic10/ops/Tensor.h>

MINIC10_BEGIN_NAMESPACE
namespace ops {

using TensorPair = std::tuple<Tensor, Tensor>;
using TensorTriple = std::tuple<Tensor, Tensor, Tensor>;

/// Where a result goes: to a new tensor, to an `out` argument, which is resized to fit, or in place.
struct Output {
  const Tensor* tensor = nullptr;
  bool in_place = false;

  std::optional<ScalarType> dtype() const {
    return tensor ? std::optional(tensor->scalar_type()) : std::nullopt;
  }
};

inline Tensor& unconst(const Tensor& tensor) { return const_cast<Tensor&>(tensor); }
inline void mark_written(const Tensor& tensor) { tensor.unsafeGetTensorImpl()->bump_version(); }

inline bool is_own_inference_tensor(const Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->storage_traits() == StorageImpl::kInference;
}

/// Throws when the owner of the memory forbids writes.
void check_owner_allows_writes(const Tensor& tensor);
/// Also throws when two elements share an address.
void check_writable(const Tensor& tensor);

/// Whether the address ranges of the two intersect.
bool may_overlap(const Tensor& a, const Tensor& b);

/// Whether an elementwise pass may read `input` while it writes `output`. Like libtorch, it throws when both
/// are dense and overlap in part; libtorch gives no guarantee for the cases where this returns false.
bool can_read_while_writing(const Tensor& input, const Tensor& output);

/// Throws unless a result of this shape and dtype can go to `out.tensor`.
void check_output(Output out, IntArrayRef sizes, ScalarType dtype);

/// Copies a finished result to `out.tensor`.
void deliver(const Tensor& result, Output out);
/// The same, but an output that is resized also takes the result's order of dimensions.
void deliver_with_layout(const Tensor& result, Output out);
void deliver_each(ArrayRef<const Tensor*> results, ArrayRef<const Tensor*> outputs);
template <class... Result>
void deliver(const std::tuple<Result...>& results, ArrayRef<const Tensor*> outputs) {
  std::apply([&](const auto&... result) { deliver_each({&result...}, outputs); }, results);
}

}  // namespace ops
MINIC10_END_NAMESPACE
