// Gradients of operators that only move elements.
#include <algorithm>

#include "autograd/Formulas.h"

MINIC10_BEGIN_NAMESPACE
namespace autograd {
namespace {

int64_t end_of(const Geometry& view) {
  return int64_t(storage_nbytes(view.sizes, view.strides, view.offset, 1));
}

/// May say yes for interleaved strides that never meet.
bool may_overlap_itself(const Geometry& view) {
  std::vector<std::pair<int64_t, int64_t>> steps;
  for (size_t d = 0; d < view.sizes.size(); ++d)
    if (view.sizes[d] > 1) steps.emplace_back(view.strides[d], view.sizes[d]);
  std::ranges::sort(steps);
  int64_t reach = 0;
  for (const auto& [stride, size] : steps) {
    if (stride <= reach) return true;
    reach += stride * (size - 1);
  }
  return false;
}

variable_list with_blanks_replaced(variable_list blanks, TensorList grads) {
  for (size_t i = 0; i < grads.size(); ++i)
    if (grads[i].defined()) blanks[i] = grads[i];
  return blanks;
}

}  // namespace

Tensor filled_in(const Tensor& whole, const Tensor& part, const Tensor& grad) {
  part.copy_(grad);
  return whole;
}

Tensor summed_at(const Tensor& positions, const Tensor& grad, IntArrayRef sizes) {
  Tensor total = grad.new_zeros(sizes);
  total.view(-1).index_add_(0, positions.flatten(), grad.flatten());
  return total;
}

// With `sum`, since adding many copies one by one would lose their digits.
Tensor repeat_gradient(const Tensor& grad, IntArrayRef sizes, IntArrayRef repeats) {
  if (grad.numel() == 0) return grad.new_zeros(sizes);
  DimVector split, copies;
  for (size_t d = 0; d < repeats.size(); ++d) {
    if (repeats[d] > 1) {
      copies.push_back(int64_t(split.size()));
      split.push_back(repeats[d]);
    }
    split.push_back(grad.sizes()[d] / repeats[d]);
  }
  if (copies.empty()) return grad.reshape(sizes);
  return grad.reshape(split).sum(copies).reshape(sizes);
}

Tensor placed_at(const Tensor& blank, int64_t dim, const Tensor& indices, const Tensor& grad) {
  if (indices.dim() == blank.dim()) return blank.scatter_(dim, indices, grad);
  return blank.scatter_(dim, indices.unsqueeze(dim), grad.unsqueeze(dim));
}

Tensor padded_to(const Tensor& values, IntArrayRef sizes) {
  const Tensor whole = values.new_zeros(sizes);
  return filled_in(whole, whole.view(-1).narrow(0, 0, values.numel()), values);
}

Tensor joined(TensorList grads, variable_list blanks, int64_t dim) {
  return cat(with_blanks_replaced(std::move(blanks), grads), dim);
}

Tensor stacked(TensorList grads, variable_list blanks, int64_t dim) {
  return stack(with_blanks_replaced(std::move(blanks), grads), dim);
}

variable_list pieces(const Tensor& grad, const Shapes& shapes, int64_t dim) {
  variable_list found;
  int64_t start = 0;
  for (const std::vector<int64_t>& sizes : shapes) {
    // A tensor of shape [0] joins tensors of any shape.
    if (IntArrayRef(sizes) == IntArrayRef{0}) {
      found.push_back(grad.new_zeros({0}));
      continue;
    }
    const int64_t length = sizes[maybe_wrap_dim(dim, grad.dim())];
    found.push_back(grad.narrow(dim, std::exchange(start, start + length), length));
  }
  return found;
}

// The gradient goes into a stand-in for the storage, and is read back as the input lies there. Elements of
// the input that share an address share its gradient evenly.
Tensor as_strided_gradient(const Tensor& grad, const Geometry& input, const Geometry& view) {
  if (grad.numel() == 0 || checked_numel(input.sizes) == 0) return grad.new_zeros(input.sizes);
  const int64_t first = std::min(input.offset, view.offset),
                length = std::max(end_of(input), end_of(view)) - first;
  const auto window = [&](const Tensor& memory, const Geometry& geometry) {
    return memory.as_strided(geometry.sizes, geometry.strides, geometry.offset - first);
  };
  const auto scattered = [&](const Tensor& values, const Geometry& geometry) {
    if (may_overlap_itself(geometry))
      return summed_at(window(arange(length, grad.device()), geometry), values, length);
    const Tensor memory = values.new_zeros({length});
    return filled_in(memory, window(memory, geometry), values);
  };
  Tensor memory = scattered(grad, view);
  if (may_overlap_itself(input)) memory = memory / scattered(grad.new_ones(input.sizes), input).clamp_min(1);
  return window(memory, input);
}

Tensor diag_gradient(const Tensor& grad, IntArrayRef sizes, int64_t diagonal) {
  if (sizes.size() == 1) return grad.diagonal(diagonal);
  const Tensor blank = grad.new_zeros(sizes);
  return filled_in(blank, blank.diagonal(diagonal), grad);
}

DimVector inverse_order(IntArrayRef dims) {
  DimVector inverse(dims.size());
  for (size_t d = 0; d < dims.size(); ++d)
    inverse[maybe_wrap_dim(dims[d], int64_t(dims.size()))] = int64_t(d);
  return inverse;
}

DimVector negated(IntArrayRef values) {
  DimVector result;
  for (const int64_t value : values) result.push_back(-value);
  return result;
}

}  // namespace autograd
MINIC10_END_NAMESPACE
