// The norms of linalg, and condition numbers.
#include "ops/Stacks.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

Tensor in_norm_dtype(const Tensor& self, std::optional<ScalarType> dtype) {
  require_floating(self.scalar_type());
  if (!dtype) return self;
  MINIC10_CHECK(isFloatingType(*dtype) && promoteTypes(self.scalar_type(), *dtype) == *dtype, "the dtype ",
                *dtype, " cannot hold every ", self.scalar_type());
  return self.to(*dtype);
}

/// Moves `dims` to the end, takes a number from each matrix, and restores the dimensions if they are to be
/// kept.
Tensor over_matrices(const Tensor& self, IntArrayRef dims, bool keepdim,
                     function_ref<Tensor(const Tensor&)> norm) {
  MINIC10_CHECK(self.dim() >= 2 && dims.size() == 2, "expected two dimensions of a matrix, not ", dims,
                " of shape ", self.sizes());
  const auto is_named = dim_mask(dims, self.dim());
  DimVector order, kept_sizes(self.sizes());
  for (int64_t d = 0; d < self.dim(); ++d) {
    if (is_named[d])
      kept_sizes[d] = 1;
    else
      order.push_back(d);
  }
  order.append(dims.begin(), dims.end());
  const Tensor result = norm(self.permute(order));
  return keepdim ? result.reshape(kept_sizes) : result;
}

/// The largest or smallest along the last dimension. The largest of none is 0.
Tensor extreme_or_zero(const Tensor& values, bool largest) {
  if (largest && values.size(-1) == 0) return values.detach().sum(-1);
  return largest ? values.amax(-1) : values.amin(-1);
}

bool is_matrix_order(double order) {
  return std::abs(order) == 1 || std::abs(order) == 2 || std::isinf(order);
}

void require_matrix_order(std::string_view order) {
  MINIC10_CHECK(order == "fro" || order == "nuc", "there is no matrix norm of order \"", order, '"');
}

IntArrayRef matrix_dims(const Tensor& self, OptionalIntArrayRef dims) {
  static constexpr int64_t kBoth[] = {0, 1};
  MINIC10_CHECK(dims || self.dim() == 2,
                "with `ord` and without `dim`, expected a vector or a matrix, not shape ", self.sizes());
  return dims.value_or(kBoth);
}

template <class Order>
Tensor condition_by_inverse(const Tensor& self, const Order& order) {
  const auto [inverse, info] = linalg_inv_ex(self);
  const Tensor is_singular = info > 0;
  const Tensor finite = inverse.masked_fill(is_singular.unsqueeze(-1).unsqueeze(-1), 0);
  return (linalg_matrix_norm(self, order) * linalg_matrix_norm(finite, order))
      .masked_fill(is_singular, INFINITY);
}

}  // namespace

Tensor linalg_vector_norm_impl(const Tensor& self, const Scalar& ord, OptionalIntArrayRef dim, bool keepdim,
                               std::optional<ScalarType> dtype) {
  const IntArrayRef dims = dim.value_or(IntArrayRef());
  if (self.numel() == 0 && (ord.toDouble() < 0 || std::isinf(ord.toDouble()))) {
    MINIC10_CHECK(!dims.empty() && std::ranges::none_of(dims, [&](int64_t d) { return self.size(d) == 0; }),
                  "no elements have a norm of order ", ord);
  }
  return norm_impl(in_norm_dtype(self, dtype), ord, dims, keepdim);
}

Tensor linalg_matrix_norm_impl(const Tensor& self, const Scalar& ord, IntArrayRef dim, bool keepdim,
                               std::optional<ScalarType> dtype) {
  const double order = std::abs(ord.toDouble());
  MINIC10_CHECK(is_matrix_order(order), "there is no matrix norm of order ", ord);
  return over_matrices(in_norm_dtype(self, dtype), dim, keepdim, [&](const Tensor& matrices) {
    if (order == 2) return extreme_or_zero(linalg_svdvals(matrices), ord.toDouble() > 0);
    return extreme_or_zero(linalg_vector_norm(matrices, 1, order == 1 ? -2 : -1), ord.toDouble() > 0);
  });
}

Tensor linalg_matrix_norm_impl(const Tensor& self, std::string_view ord, IntArrayRef dim, bool keepdim,
                               std::optional<ScalarType> dtype) {
  require_matrix_order(ord);
  return over_matrices(in_norm_dtype(self, dtype), dim, keepdim, [&](const Tensor& matrices) {
    return ord == "fro" ? linalg_vector_norm(matrices, 2, {-2, -1}) : linalg_svdvals(matrices).sum(-1);
  });
}

Tensor linalg_norm_impl(const Tensor& self, const std::optional<Scalar>& ord, OptionalIntArrayRef dim,
                        bool keepdim, std::optional<ScalarType> dtype) {
  MINIC10_CHECK(!dim || dim->size() == 1 || dim->size() == 2, "expected one or two dimensions, not ", *dim);
  if (!ord || (dim ? dim->size() == 1 : self.dim() == 1))
    return linalg_vector_norm(self, ord.value_or(2), dim, keepdim, dtype);
  return linalg_matrix_norm(self, *ord, matrix_dims(self, dim), keepdim, dtype);
}

Tensor linalg_norm_impl(const Tensor& self, std::string_view ord, OptionalIntArrayRef dim, bool keepdim,
                        std::optional<ScalarType> dtype) {
  return linalg_matrix_norm(self, ord, matrix_dims(self, dim), keepdim, dtype);
}

Tensor linalg_cond_impl(const Tensor& self, const std::optional<Scalar>& p) {
  require_matrices(self);
  const double order = p ? p->toDouble() : 2;
  MINIC10_CHECK_WITH(ValueError, is_matrix_order(order), "there is no matrix norm of order ", order);
  if (self.numel() == 0) return self.new_zeros(stack_shape(self));
  if (std::abs(order) != 2) return condition_by_inverse(self, Scalar(order));
  const Tensor values = linalg_svdvals(self);
  const Tensor largest = values.select(-1, 0), smallest = values.select(-1, -1);
  return order > 0 ? largest / smallest : smallest / largest;
}

Tensor linalg_cond_impl(const Tensor& self, std::string_view p) {
  require_square(self);
  require_matrix_order(p);
  if (self.numel() == 0) return self.new_zeros(stack_shape(self));
  if (p == "fro") return condition_by_inverse(self, p);
  const Tensor values = linalg_svdvals(self);
  return values.sum(-1) * values.reciprocal().sum(-1);
}

}  // namespace ops
MINIC10_END_NAMESPACE
