// Gradients of reductions and scans.
#include <cmath>

#include "autograd/Formulas.h"

MINIC10_BEGIN_NAMESPACE
namespace autograd {
namespace {

int64_t reduced_count(IntArrayRef sizes, IntArrayRef dims) {
  if (dims.empty() || sizes.empty()) return checked_numel(sizes);
  int64_t count = 1;
  for (const int64_t dim : dims) count *= sizes[maybe_wrap_dim(dim, int64_t(sizes.size()))];
  return count;
}

/// Element i is the product of those before i.
Tensor products_before(const Tensor& self, int64_t dim) {
  return cat({ones_like(self.narrow(dim, 0, 1)), self.slice(dim, 0, -1).cumprod(dim)}, dim);
}

/// Element i is element i + `distance`, or 0 beyond the end.
Tensor shifted(const Tensor& self, int64_t dim, int64_t distance) {
  return cat({self.slice(dim, distance), zeros_like(self.slice(dim, 0, distance))}, dim);
}

bool has_zero(const Tensor& self) { return (self == 0).any().is_nonzero(); }

// Its own derivative is right at zeros too. The gradient of x[i] is the product before it, times
// t[i] = grad[i] + x[i + 1] t[i + 1]. Each round doubles how far that recurrence reaches.
Tensor cumprod_gradient_by_recurrence(const Tensor& grad, const Tensor& self, int64_t dim) {
  Tensor tails = grad, factors = shifted(self, dim, 1);
  for (int64_t reach = 1; reach < self.size(dim); reach *= 2) {
    tails = tails + factors * shifted(tails, dim, reach);
    factors = factors * shifted(factors, dim, reach);
  }
  return products_before(self, dim) * tails;
}

}  // namespace

Tensor with_dims_kept(const Tensor& reduced, IntArrayRef sizes, IntArrayRef dims, bool keepdim) {
  if (keepdim || reduced.dim() == 0) return reduced;
  const auto is_reduced = ops::dim_mask(dims, int64_t(sizes.size()));
  Tensor result = reduced;
  for (size_t d = 0; d < sizes.size(); ++d)
    if (is_reduced[d]) result = result.unsqueeze(int64_t(d));
  return result;
}

Tensor mean_gradient(const Tensor& grad, IntArrayRef sizes, IntArrayRef dims, bool keepdim) {
  return with_dims_kept(grad, sizes, dims, keepdim).expand(sizes) / reduced_count(sizes, dims);
}

Tensor shared_among_equals(const Tensor& grad, const Tensor& self, const Tensor& result, IntArrayRef dims,
                           bool keepdim) {
  const Tensor chosen = with_dims_kept(result, self.sizes(), dims, keepdim);
  const Tensor is_chosen = (self == chosen) | (self.isnan() & chosen.isnan());
  const Tensor spread = with_dims_kept(ops::widened(grad), self.sizes(), dims, keepdim);
  return spread / is_chosen.sum(dims, true) * is_chosen;
}

Tensor sums_from_here(const Tensor& self, int64_t dim) { return self.flip(dim).cumsum(dim).flip(dim); }

// Without a division, so that zeros need no case of their own.
Tensor product_of_others(const Tensor& self, int64_t dim) {
  if (self.dim() == 0 || self.numel() == 0) return ones_like(self);
  return products_before(self, dim) * products_before(self.flip(dim), dim).flip(dim);
}

// It divides where it can, since the product of a part may overflow where that of the whole does not.
Tensor prod_slope(const Tensor& self, const Tensor& product, int64_t dim) {
  if (self.dim() == 0 || has_zero(self)) return product_of_others(self, dim);
  return product / self;
}

Tensor cumprod_gradient(const Tensor& grad, const Tensor& self, const Tensor& result, int64_t dim) {
  if (self.dim() == 0 || self.numel() <= 1 || self.size(dim) == 1) return grad;
  if (!has_zero(self)) return sums_from_here(grad * result, dim) / self;
  if (GradMode::is_enabled()) return cumprod_gradient_by_recurrence(grad, self, dim);
  // The first zero gets the products that it has wiped out, and the elements after it nothing.
  const Tensor is_zero = self == 0, is_first_zero = is_zero & (is_zero.cumsum(dim) == 1);
  return where(is_first_zero, sums_from_here(grad * self.masked_fill(is_first_zero, 1).cumprod(dim), dim),
               sums_from_here(grad * result, dim) / self.masked_fill(is_zero, 1));
}

Tensor norm_gradient(const Tensor& grad, const Tensor& self, const Tensor& result, const Scalar& order,
                     IntArrayRef dims, bool keepdim) {
  const double p = order.toDouble();
  if (p == 0) return {};
  if (std::isinf(p)) return self.sign() * shared_among_equals(grad, self.abs(), result, dims, keepdim);
  const Tensor spread = with_dims_kept(grad, self.sizes(), dims, keepdim);
  if (p == 1) return self.sign() * spread;
  // The subgradient at zero is zero.
  const Tensor norm = with_dims_kept(result, self.sizes(), dims, keepdim);
  const Tensor ratio = self / norm.masked_fill(norm == 0, 1);
  if (p == 2) return ratio * spread;
  const Tensor slope = ratio.sign() * ratio.abs().masked_fill(self == 0, 1).pow(p - 1);
  return slope.masked_fill(norm == 0, 0) * spread;
}

Tensor variance_gradient(const Tensor& grad, const Tensor& self, IntArrayRef dims, bool unbiased,
                         bool keepdim) {
  const double freedom = double(reduced_count(self.sizes(), dims) - unbiased);
  return with_dims_kept(grad, self.sizes(), dims, keepdim) * (self - self.mean(dims, true)) * (2 / freedom);
}

Tensor squared_error_gradient(const Tensor& grad, const Tensor& self, const Tensor& target,
                              int64_t reduction) {
  const Tensor error = self - target;
  return error * grad * (reduction == 1 ? 2 / double(error.numel()) : 2);
}

}  // namespace autograd
MINIC10_END_NAMESPACE
