// Broadcasting, and its reverse for gradients.
#pragma once

#include <c10/core/Names.h>
#include <minic10/ops/Tensor.h>

MINIC10_BEGIN_NAMESPACE
namespace compat {

inline bool is_expandable_to(IntArrayRef shape, IntArrayRef wanted) {
  if (shape.size() > wanted.size()) return false;
  const IntArrayRef last = wanted.slice(wanted.size() - shape.size());
  for (size_t d = 0; d < shape.size(); ++d)
    if (shape[d] != 1 && shape[d] != last[d]) return false;
  return true;
}

inline Tensor sum_to(const Tensor& tensor, IntArrayRef shape) { return tensor.sum_to_size(shape); }

inline MaybeOwned<Tensor> expand_size(const Tensor& tensor, IntArrayRef sizes) {
  if (tensor.sizes() == sizes) return MaybeOwned<Tensor>::owned(Tensor(tensor));
  return MaybeOwned<Tensor>::owned(tensor.expand(sizes));
}

inline MaybeOwned<Tensor> expand_inplace(const Tensor& model, const Tensor& tensor) {
  return expand_size(tensor, model.sizes());
}

inline std::tuple<MaybeOwned<Tensor>, MaybeOwned<Tensor>> expand_outplace(const Tensor& a, const Tensor& b) {
  const DimVector sizes = infer_size_dimvector(a.sizes(), b.sizes());
  return {expand_size(a, sizes), expand_size(b, sizes)};
}

}  // namespace compat
MINIC10_END_NAMESPACE
