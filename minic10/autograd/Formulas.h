// The gradients that take more than a line of the operator table. All are made of differentiable operators,
// so they have derivatives themselves. `grad` is the gradient of the result.
#pragma once

#include "autograd/Derivative.h"
#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace autograd {

// ShapeFormulas.cpp
/// Copies `grad` to `part`, a view of `whole`, and returns that.
Tensor filled_in(const Tensor& whole, const Tensor& part, const Tensor& grad);
/// Adds each element of `grad` to the place that `positions` names in a contiguous tensor.
Tensor summed_at(const Tensor& positions, const Tensor& grad, IntArrayRef sizes);
Tensor repeat_gradient(const Tensor& grad, IntArrayRef sizes, IntArrayRef repeats);
/// Puts `grad` at `indices` along `dim`, which both may lack.
Tensor placed_at(const Tensor& blank, int64_t dim, const Tensor& indices, const Tensor& grad);
/// `values`, and then zeros.
Tensor padded_to(const Tensor& values, IntArrayRef sizes);
/// `cat` and `stack`, with one of the `blanks` for each undefined gradient.
Tensor joined(TensorList grads, variable_list blanks, int64_t dim);
Tensor stacked(TensorList grads, variable_list blanks, int64_t dim);
variable_list pieces(const Tensor& grad, const Shapes& shapes, int64_t dim);
Tensor as_strided_gradient(const Tensor& grad, const Geometry& input, const Geometry& view);
Tensor diag_gradient(const Tensor& grad, IntArrayRef sizes, int64_t diagonal);
DimVector inverse_order(IntArrayRef dims);
DimVector negated(IntArrayRef values);

// PointwiseFormulas.cpp
Tensor scaled(const Tensor& tensor, const Scalar& factor);
Tensor one_minus(const Tensor& tensor);
/// `gradient`, with a derivative of zeros for `input` where it would have none. libtorch's kernels for the
/// gradients of piecewise linear functions give those.
Tensor flat_in(const Tensor& input, const Tensor& gradient);
Tensor where_positive(const Tensor& grad, const Tensor& values);
/// Half of `grad` at a tie.
Tensor where_not_less(const Tensor& grad, const Tensor& a, const Tensor& b);
Tensor over_squared_radius(const Tensor& numerator, const Tensor& a, const Tensor& b);
Tensor base_gradient(const Tensor& grad, const Tensor& base, const Scalar& exponent);
Tensor base_gradient(const Tensor& grad, const Tensor& base, const Tensor& exponent);
Tensor exponent_gradient(const Tensor& grad, const Tensor& base, const Tensor& exponent,
                         const Tensor& result);
Tensor clamped_gradient(const Tensor& grad, const Tensor& self, const std::optional<Scalar>& low,
                        const std::optional<Scalar>& high);
Tensor clamped_gradient(const Tensor& grad, const Tensor& self, const std::optional<Tensor>& low,
                        const std::optional<Tensor>& high);
Tensor lower_bound_gradient(const Tensor& grad, const Tensor& self, const Tensor& low,
                            const std::optional<Tensor>& high);
Tensor upper_bound_gradient(const Tensor& grad, const Tensor& self, const std::optional<Tensor>& low,
                            const Tensor& high);
Tensor silu_gradient(const Tensor& grad, const Tensor& self);
Tensor gelu_gradient(const Tensor& grad, const Tensor& self, std::string_view approximate);
Tensor polygamma_of(int64_t order, const Tensor& self);

// ReductionFormulas.cpp. Empty `dims` stand for all of them.
/// What `keepdim` would have given, for a reduction of a tensor of shape `sizes`.
Tensor with_dims_kept(const Tensor& reduced, IntArrayRef sizes, IntArrayRef dims, bool keepdim);
Tensor mean_gradient(const Tensor& grad, IntArrayRef sizes, IntArrayRef dims, bool keepdim);
Tensor shared_among_equals(const Tensor& grad, const Tensor& self, const Tensor& result, IntArrayRef dims,
                           bool keepdim);
Tensor sums_from_here(const Tensor& self, int64_t dim);
Tensor product_of_others(const Tensor& self, int64_t dim);
Tensor prod_slope(const Tensor& self, const Tensor& product, int64_t dim);
Tensor cumprod_gradient(const Tensor& grad, const Tensor& self, const Tensor& result, int64_t dim);
Tensor norm_gradient(const Tensor& grad, const Tensor& self, const Tensor& result, const Scalar& order,
                     IntArrayRef dims, bool keepdim);
Tensor variance_gradient(const Tensor& grad, const Tensor& self, IntArrayRef dims, bool unbiased,
                         bool keepdim);
Tensor squared_error_gradient(const Tensor& grad, const Tensor& self, const Tensor& target,
                              int64_t reduction);

// MatrixFormulas.cpp
Tensor left_factor_gradient(const Tensor& grad, IntArrayRef sizes, const Tensor& right);
Tensor right_factor_gradient(const Tensor& grad, const Tensor& left, IntArrayRef sizes);
/// For the matrices, of shape `sizes`, in A X = B or X A = B.
Tensor system_gradient(const Tensor& grad_b, const Tensor& solution, IntArrayRef sizes, bool left);
Tensor triangle_of(const Tensor& matrices, bool upper, bool strictly);
Tensor cholesky_gradient(const Tensor& grad, const Tensor& factor, bool upper);
/// For a Cholesky factor, from the gradient of the matrix that it stands for.
Tensor root_gradient(const Tensor& grad_product, const Tensor& factor, bool upper);
Tensor lu_gradient(const Tensor& grad, const Tensor& packed, const Tensor& pivots);
/// The same for the factors of `lu_factor`.
Tensor packed_factors_gradient(const Tensor& grad_product, const Tensor& packed, const Tensor& pivots,
                               bool adjoint);
Tensor det_gradient(const Tensor& grad, const Tensor& self, const Tensor& det);
Tensor log_det_gradient(const Tensor& grad, const Tensor& self);
Tensor qr_gradient(const Tensor& grad_q, const Tensor& grad_r, const Tensor& q, const Tensor& r,
                   std::string_view mode);
Tensor eigh_gradient(const Tensor& grad_values, const Tensor& grad_vectors, const Tensor& values,
                     const Tensor& vectors);
Tensor svd_gradient(TensorList grads, const Tensor& u, const Tensor& s, const Tensor& vh);
Tensor pinv_gradient(const Tensor& grad, const Tensor& self, const Tensor& inverse);
std::pair<Tensor, Tensor> least_squares_gradients(const Tensor& grad_solution, const Tensor& grad_residuals,
                                                  const Tensor& a, const Tensor& b, const Tensor& solution);

}  // namespace autograd
MINIC10_END_NAMESPACE
