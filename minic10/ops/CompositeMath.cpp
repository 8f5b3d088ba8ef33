// The entries of composites.txt for statistics, distances and matrices.
#include "ops/Composites.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

/// Zeros, through which a gradient reaches `self`.
Tensor slope_of(const Tensor& self) { return (self - self.detach()).nan_to_num(); }

/// `values`, through which `input` gets a gradient of zeros.
Tensor tied_to(const Tensor& input, const Tensor& values) {
  return where(scalar_tensor(true, kBool), values, input);
}

/// The maximum along the last dimension, whose gradient goes whole to each tie.
Tensor largest_with_ties(const Tensor& self) {
  if (self.size(-1) == 0) return self.sum(-1);
  const Tensor largest = self.detach().amax(-1);
  return largest + where(self == largest.unsqueeze(-1), slope_of(self), 0).sum(-1);
}

}  // namespace

Tensor with_flat_slope(const Tensor& self) { return is_recorded(self) ? leaky_relu(self, 1) : self; }

Tensor rounded_to(const Tensor& self, int64_t decimals) {
  if (decimals == 0) return self.round();
  require_floating(self.scalar_type());
  const double scale = std::pow(10, std::abs(decimals));
  if (decimals < 0) return (self / scale).round() * scale;
  return (self * scale).round() / scale;
}

Tensor drawn_around(const Tensor& mean, const Tensor& deviation) {
  MINIC10_CHECK((deviation >= 0).all().is_nonzero(), "a standard deviation is negative");
  const Tensor& model = mean.dim() >= deviation.dim() ? mean : deviation;
  const Tensor drawn = model.new_empty(infer_size_dimvector(mean.sizes(), deviation.sizes())).normal_();
  // libtorch gives both a gradient of zeros.
  const Tensor values = drawn * deviation + mean;
  return tied_to(values, values.detach());
}

Tensor gated(const Tensor& self, int64_t dim) {
  const int64_t size = self.size(dim);
  MINIC10_CHECK(size % 2 == 0, "cannot halve dim ", dim, " of shape ", self.sizes());
  return self.slice(dim, 0, size / 2) * self.slice(dim, size / 2).sigmoid();
}

Tensor log_odds(const Tensor& self, std::optional<double> margin) {
  Tensor chance = self;
  if (margin) {
    const Tensor inside = (self >= *margin) & (self <= 1 - *margin);
    chance = where(inside, self, self.detach().clamp(*margin, 1 - *margin));
  }
  return (chance / rsub(chance, 1)).log();
}

double correction_factor(const Tensor& self, OptionalIntArrayRef dims,
                         const std::optional<Scalar>& correction) {
  const IntArrayRef named = dims.value_or(IntArrayRef());
  double count = named.empty() ? double(self.numel()) : 1;
  for (const int64_t dim : named) count *= double(at_least_1d(self).size(dim));
  return count / std::max(count - correction.value_or(1).toDouble(), 0.0);
}

Tensor covariance(const Tensor& self, int64_t correction, bool has_weights) {
  MINIC10_CHECK_WITH(NotImplementedError, !has_weights, "weights need torch");
  MINIC10_CHECK(self.dim() <= 2, "expected at most 2 dims, not shape ", self.sizes());
  const Tensor rows = with_rank(self, 2), centred = rows - rows.sum(1, true) / rows.size(1);
  return (centred.mm(centred.t()) / std::max<int64_t>(rows.size(1) - correction, 0)).squeeze();
}

Tensor correlation(const Tensor& self) {
  const Tensor moments = covariance(self, 1, false);
  if (moments.dim() == 0) return moments.div(moments);  // 1, or NaN for a constant
  const Tensor deviations = moments.diagonal().sqrt();
  return (moments / deviations.unsqueeze(1) / deviations).clamp(-1, 1);
}

Tensor standardised(const Tensor& input, IntArrayRef shape, const OptionalTensor& weight,
                    const OptionalTensor& bias, double eps) {
  const int64_t first = input.dim() - int64_t(shape.size());
  MINIC10_CHECK(!shape.empty() && first >= 0 && input.sizes().slice(first) == shape, "shape ", input.sizes(),
                " does not end in ", shape);
  for (const OptionalTensor& factor : {weight, bias})
    MINIC10_CHECK(!Operand(factor) || factor->sizes() == shape, "a parameter has shape ", factor->sizes(),
                  ", not ", shape);
  const Tensor rows = input.flatten(first), centred = rows - rows.mean(-1, true);
  const Tensor scaled = centred * (centred.square().mean(-1, true) + eps).rsqrt();
  const Tensor result = weighted(scaled.reshape(input.sizes()), weight);
  return Operand(bias) ? result + *bias : result;
}

Tensor scaled_sum(const Tensor& self, const Tensor& product, const Scalar& beta, const Scalar& alpha) {
  const Tensor addend = self.expand_as(product);
  // With a beta of 0, not even a NaN in `self` counts.
  if (beta.equal(0)) return tied_to(addend, product * alpha);
  return (addend * beta).add(product, alpha);
}

Tensor distances(const Tensor& a, const Tensor& b, double order, std::optional<int64_t> mode) {
  MINIC10_CHECK(a.dim() >= 2 && b.dim() >= 2 && a.size(-1) == b.size(-1) && order >= 0,
                "there are no distances of order ", order, " between shapes ", a.sizes(), " and ", b.sizes());
  // Where libtorch takes the product, which is faster and less exact.
  const bool by_product = mode == 1 || (mode != 2 && std::max(a.size(-2), b.size(-2)) > 25);
  if (order != 2 || !by_product) {
    const Tensor gaps = a.unsqueeze(-2) - b.unsqueeze(-3);
    if (std::isinf(order)) return largest_with_ties(gaps.abs());
    return gaps.norm(order, -1);
  }
  const Tensor squares =
      (a.square().sum(-1, true) + b.square().sum(-1).unsqueeze(-2)).sub(a.matmul(b.mT()), 2);
  const Tensor is_zero = squares <= 0;
  return squares.masked_fill(is_zero, 1).sqrt().masked_fill(is_zero, 0);
}

Tensor cosine(const Tensor& a, const Tensor& b, int64_t dim, double eps) {
  const auto direction = [&](const Tensor& vectors) {
    const Tensor length = vectors.norm(2, dim, true);
    return vectors / where(length < eps, slope_of(length) + eps, length);
  };
  const std::vector<Tensor> both = broadcast_tensors({a, b});
  return (direction(both[0]) * direction(both[1])).sum(dim);
}

Tensor kronecker(const Tensor& a, const Tensor& b) {
  DimVector of_a, of_b, joined;
  for (int64_t d = -std::max(a.dim(), b.dim()); d < 0; ++d) {
    const int64_t outer = -d <= a.dim() ? a.size(d) : 1, inner = -d <= b.dim() ? b.size(d) : 1;
    for (const int64_t size : {outer, int64_t{1}}) of_a.push_back(size);
    for (const int64_t size : {int64_t{1}, inner}) of_b.push_back(size);
    joined.push_back(outer * inner);
  }
  return (a.reshape(of_a) * b.reshape(of_b)).reshape(joined);
}

// Each matrix is halved until its norm is at most 1, where 18 terms of the series are exact in double. The
// sum is then squared as often.
Tensor matrix_exponential(const Tensor& self) {
  require_floating(self.scalar_type());
  MINIC10_CHECK(self.dim() >= 2 && self.size(-1) == self.size(-2), "expected square matrices, not shape ",
                self.sizes());
  if (self.size(-1) <= 1 || self.numel() == 0) return self.exp();
  const Tensor wide = self.to(kDouble), identity = eye(self.size(-1), wide.options());
  const Tensor halvings =
      wide.detach().abs().sum(-2, true).amax(-1, true).log2().ceil().nan_to_num(0, 0, 0).relu();
  const Tensor small = wide / halvings.exp2();
  Tensor sum = identity;
  for (int term = 18; term > 0; --term) sum = identity + small.matmul(sum) / term;
  for (int64_t done = 0, most = halvings.max().item<int64_t>(); done < most; ++done)
    sum = sum.matmul(where(halvings > done, sum, identity));
  return sum.to(self.scalar_type());
}

TensorTriple singular_triple(const Tensor& self, bool is_reduced, bool with_vectors) {
  if (with_vectors) {
    const auto [u, values, vh] = linalg_svd(self, !is_reduced);
    return {u, values, vh.mT()};
  }
  const Tensor values = linalg_svdvals(self);
  const auto blank = [&](int64_t size) {
    DimVector sizes(self.sizes());
    sizes[self.dim() - 2] = sizes[self.dim() - 1] = size;
    return self.new_zeros(sizes);
  };
  return {blank(self.size(-2)), values, blank(self.size(-1))};
}

}  // namespace ops
MINIC10_END_NAMESPACE
