// Reductions that are made of other operators.
#include <cmath>

#include "cpu/Types.h"
#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

bool is_of_one_element(const Tensor& self, IntArrayRef dims) {
  if (self.numel() == 1) return true;
  return !dims.empty() && std::ranges::all_of(dims, [&](int64_t dim) { return self.size(dim) == 1; });
}

}  // namespace

Tensor norm_impl(const Tensor& self, const std::optional<Scalar>& p, IntArrayRef dim, bool keepdim) {
  require_floating(self.scalar_type());
  const double order = p ? p->toDouble() : 2;
  const Tensor wide = self.to(cpu::wide_type(self.scalar_type()));
  const auto norm = [&] {
    if (order == 0) return wide.ne(0).sum(dim, keepdim);
    // A lone element is not raised to a power, which might overflow.
    if (order == 1 || is_of_one_element(self, dim)) return wide.abs().sum(dim, keepdim);
    if (order == 2) return wide.square().sum(dim, keepdim).sqrt();
    if (std::isinf(order)) return extreme_values(wide.abs(), dim, keepdim, order > 0);
    return wide.abs().pow(order).sum(dim, keepdim).pow(1 / order);
  };
  return norm().to(self.scalar_type());
}

Tensor variance(const Tensor& self, OptionalIntArrayRef dims, bool unbiased, bool keepdim) {
  require_floating(self.scalar_type());
  const Tensor wide = self.to(kDouble), squares = (wide - wide.mean(dims, true)).square_().sum(dims, keepdim);
  const int64_t count = self.numel() / std::max<int64_t>(squares.numel(), 1);
  return squares / std::max<int64_t>(count - unbiased, 0);
}

Tensor logsumexp_impl(const Tensor& self, IntArrayRef dim, bool keepdim) {
  const ScalarType dtype = self.is_floating_point() ? self.scalar_type() : get_default_dtype_as_scalartype();
  const Tensor wide = self.to(cpu::wide_type(dtype));
  if (self.numel() == 0) return wide.sum(dim, keepdim).log().to(dtype);
  const Tensor shift = wide.amax(dim, true).nan_to_num_(0, 0, 0);
  const Tensor total = (wide - shift).exp_().sum(dim, keepdim);
  return (total.log() + shift.view_as(total)).to(dtype);
}

Tensor sum_to_size_impl(const Tensor& self, IntArrayRef size) {
  if (size.empty()) return self.sum();
  if (self.sizes() == size) return self;
  const int64_t added = self.dim() - int64_t(size.size());
  bool broadcasts = added >= 0;
  DimVector dims;
  for (int64_t d = 0; broadcasts && d < self.dim(); ++d) {
    if (d >= added && size[d - added] == self.sizes()[d]) continue;
    broadcasts = d < added || size[d - added] == 1;
    dims.push_back(d);
  }
  MINIC10_CHECK(broadcasts, "shape ", size, " does not broadcast to ", self.sizes());
  if (int64_t(dims.size()) == added) return self.sum(dims);
  return self.sum(dims, true).view(size);
}

Tensor mse_loss_impl(const Tensor& self, const Tensor& target, int64_t reduction) {
  const Tensor squares = (self - target).square_();
  require_floating(squares.scalar_type());
  return reduced(squares, reduction);
}

Tensor median_impl(const Tensor& self) {
  if (self.numel() == 0 || self.isnan().any().is_nonzero()) return self.new_full({}, NAN);
  return std::get<0>(self.flatten().kthvalue((self.numel() + 1) / 2));
}

}  // namespace ops
MINIC10_END_NAMESPACE
