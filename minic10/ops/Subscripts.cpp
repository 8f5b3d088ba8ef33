// Python's subscripts: integers, slices, None and Ellipsis make a view, and tensors then index that view.
#include <minic10/ops/TensorIndex.h>

#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace {

using indexing::TensorIndex;

struct Subscripted {
  Tensor view;
  std::vector<std::optional<Tensor>> indices;
};

int64_t dims_consumed(const TensorIndex& subscript) {
  if (ops::is_mask(subscript.tensor())) return subscript.tensor().dim();
  return subscript.is_integer() || subscript.is_slice() || subscript.is_tensor();
}

Subscripted apply_subscripts(const Tensor& self, ArrayRef<TensorIndex> subscripts) {
  int64_t unnamed = self.dim();
  for (const TensorIndex& subscript : subscripts) unnamed -= dims_consumed(subscript);
  MINIC10_CHECK_INDEX(unnamed >= 0, "too many indices for shape ", self.sizes());

  Subscripted result{self, {}};
  Tensor& view = result.view;
  int64_t dim = 0, indexed_until = 0;
  const auto index_with = [&](const Tensor& index, int64_t dims) {
    result.indices.resize(result.indices.size() + dim - indexed_until);
    result.indices.emplace_back(index);
    indexed_until = dim += dims;
  };
  for (const TensorIndex& subscript : subscripts) {
    const Tensor& tensor = subscript.tensor();
    const bool is_0d = subscript.is_tensor() && tensor.dim() == 0;
    if (subscript.is_ellipsis()) {
      dim += std::exchange(unnamed, 0);
    } else if (subscript.is_none()) {
      view = view.unsqueeze(dim++);
    } else if (subscript.is_slice()) {
      view = view.slice(dim++, subscript.slice().start(), subscript.slice().stop(), subscript.slice().step());
    } else if (subscript.is_integer() ||
               (is_0d && isIntegralType(tensor.scalar_type()) && !ops::is_mask(subscript.tensor()))) {
      view = view.select(dim, is_0d ? tensor.item<int64_t>() : subscript.integer());
    } else if (subscript.is_boolean() || (is_0d && ops::is_mask(subscript.tensor()))) {
      view = view.unsqueeze(dim);
      index_with(full({1}, is_0d ? tensor.is_nonzero() : subscript.boolean()), 1);
    } else {
      index_with(tensor, dims_consumed(subscript));
    }
  }
  return result;
}

}  // namespace

Tensor Tensor::index(ArrayRef<TensorIndex> subscripts) const try {
  const auto [view, indices] = apply_subscripts(*this, subscripts);
  if (!indices.empty()) return view.index(List<std::optional<Tensor>>(indices));
  return view.is_same(*this) ? alias() : view;
} catch (...) {
  detail::rethrow_from("index");
}

Tensor& Tensor::index_put_(ArrayRef<TensorIndex> subscripts, const Tensor& value) const try {
  const auto [view, indices] = apply_subscripts(*this, subscripts);
  Tensor source = value;
  while (source.dim() > 0 && source.size(0) == 1) source = source[0];
  if (indices.empty() && is_cuda() && source.dim() == 0 && source.is_cpu())
    view.fill_(source);
  else if (indices.empty())
    view.copy_(source);
  else
    view.index_put_(List<std::optional<Tensor>>(indices),
                    source.dim() == 0 ? source.to(scalar_type()) : source);
  return ops::unconst(*this);
} catch (...) {
  detail::rethrow_from("index_put_");
}

Tensor& Tensor::index_put_(ArrayRef<TensorIndex> subscripts, const Scalar& value) const try {
  // On a GPU the number becomes an argument of the kernel, with no tensor of its own there.
  return index_put_(subscripts, is_cuda() ? full({}, value, scalar_type()) : new_full({}, value));
} catch (...) {
  detail::rethrow_from("index_put_");
}

Tensor Tensor::index(Subscripts subscripts) const { return index(ArrayRef<TensorIndex>(subscripts)); }

Tensor& Tensor::index_put_(Subscripts subscripts, const Tensor& value) const {
  return index_put_(ArrayRef<TensorIndex>(subscripts), value);
}

Tensor& Tensor::index_put_(Subscripts subscripts, const Scalar& value) const {
  return index_put_(ArrayRef<TensorIndex>(subscripts), value);
}

Tensor Tensor::operator[](const Scalar& index) const {
  MINIC10_CHECK_INDEX(index.isIntegral(), "operator[]: the index must be an integer, not ", index);
  return select(0, index.toLong());
}

Tensor Tensor::operator[](const Tensor& index) const {
  MINIC10_CHECK_INDEX(index.dim() == 0, "operator[]: the index must be 0-d, not of shape ", index.sizes());
  return (*this)[index.item()];
}

MINIC10_END_NAMESPACE
