// What stands behind the entries of composites.txt. All of it is made of operators, which are recorded.
#pragma once

#include <minic10/ops/HostFunctions.h>

#include <cmath>
#include <numbers>

#include "ops/Implementations.h"
#include "ops/Recording.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {

using OptionalTensor = std::optional<Tensor>;

/// The in-place form. `result` comes from a copy of `self`, since its derivative may need the old values.
inline void overwrite(const Tensor& self, const Tensor& result) { deliver(result, Output{&self, true}); }

/// The out form.
template <class... Result>
void deliver_unrecorded(const std::tuple<Result...>& results, ArrayRef<const Tensor*> outputs) {
  if (std::apply(is_recorded<Result...>, results)) refuse_out_with_gradients();
  for (const Tensor* output : outputs)
    if (is_recorded(*output)) refuse_out_with_gradients();
  deliver(results, outputs);
}
inline void deliver_unrecorded(const Tensor& result, ArrayRef<const Tensor*> outputs) {
  if (is_recorded(result, *outputs[0])) refuse_out_with_gradients();
  deliver(result, Output{outputs[0]});
}

inline IntArrayRef dims_of(const std::optional<int64_t>& dim) {
  return dim ? IntArrayRef(*dim) : IntArrayRef();
}

inline OptionalTensor widened(const OptionalTensor& tensor) {
  if (!Operand(tensor)) return tensor;
  return widened(*tensor);
}

/// For the entries under `@ in_float`. Tensors of mixed dtypes are left to promotion.
template <class Compute, class... More>
Tensor in_float(const Compute& compute, const Tensor& first, const More&... more) {
  const ScalarType dtype = first.scalar_type();
  [[maybe_unused]] const auto is_alike = [&]<class Argument>(const Argument& other) {
    if constexpr (std::is_same_v<Argument, Tensor>) return other.scalar_type() == dtype;
    return true;
  };
  if (!isReducedFloatingType(dtype) || !(is_alike(more) && ...)) return compute(first, more...);
  return compute(widened(first), widened(more)...).to(dtype);
}

/// A number that takes part in promotion with `other` as a number does.
inline Tensor beside(const Tensor& other, const Scalar& number) {
  return scalar_tensor(number, result_type(other, number));
}

// CompositeShapes.cpp
std::vector<Tensor> each_with_rank(TensorList tensors, int64_t rank);
std::vector<Tensor> split_by_tensor(const Tensor& self, const Tensor& where_to_split, int64_t dim);
Tensor filled_along(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& value);
Tensor scattered_sum(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                     std::string_view reduce);
/// Adds dimensions of size 1 where NumPy's `atleast_1d` to `atleast_3d` do.
Tensor with_rank(const Tensor& self, int64_t rank);
DimVector reversed_dims(int64_t rank);
Tensor moved_dims(const Tensor& self, IntArrayRef source, IntArrayRef destination);
std::vector<Tensor> split_at(const Tensor& self, IntArrayRef indices, int64_t dim);
std::vector<Tensor> split_evenly(const Tensor& self, int64_t sections, int64_t dim);
Tensor along_diagonal(TensorList tensors);
Tensor side_by_side(TensorList tensors);
Tensor stacked_in_depth(TensorList tensors);
/// A copy of `self` with `source` in the view that `part` gives.
Tensor with_part(const Tensor& self, const Tensor& source, function_ref<Tensor(const Tensor&)> part);
Tensor differences(const Tensor& self, int64_t order, int64_t dim, const OptionalTensor& before,
                   const OptionalTensor& after);
Tensor looked_up(const Tensor& table, const Tensor& indices, int64_t padding, bool has_special_gradient);
Tensor padded(const Tensor& self, IntArrayRef widths, std::string_view mode, std::optional<double> value);
Tensor taken_along(const Tensor& self, const Tensor& indices, std::optional<int64_t> dim);

// CompositeMath.cpp
/// `self`, but a piecewise linear function of it has a second derivative of zeros, and not none.
Tensor with_flat_slope(const Tensor& self);
Tensor rounded_to(const Tensor& self, int64_t decimals);
Tensor drawn_around(const Tensor& mean, const Tensor& deviation);
Tensor gated(const Tensor& self, int64_t dim);
Tensor log_odds(const Tensor& self, std::optional<double> margin);
/// What takes the variance of a population to the one with this correction.
double correction_factor(const Tensor& self, OptionalIntArrayRef dims,
                         const std::optional<Scalar>& correction);
Tensor covariance(const Tensor& self, int64_t correction, bool has_weights);
Tensor correlation(const Tensor& self);
Tensor standardised(const Tensor& input, IntArrayRef shape, const OptionalTensor& weight,
                    const OptionalTensor& bias, double eps);
Tensor scaled_sum(const Tensor& self, const Tensor& product, const Scalar& beta, const Scalar& alpha);
Tensor distances(const Tensor& a, const Tensor& b, double order, std::optional<int64_t> mode);
Tensor cosine(const Tensor& a, const Tensor& b, int64_t dim, double eps);
Tensor kronecker(const Tensor& a, const Tensor& b);
Tensor matrix_exponential(const Tensor& self);
TensorTriple singular_triple(const Tensor& self, bool is_reduced, bool with_vectors);

// Losses.cpp
Tensor weighted(const Tensor& losses, const OptionalTensor& weight);
Tensor binary_entropy(const Tensor& probabilities, const Tensor& target);
Tensor binary_entropy_of_logits(const Tensor& logits, const Tensor& target,
                                const OptionalTensor& positive_weight);
Tensor huber(const Tensor& errors, double delta);
Tensor class_loss(const Tensor& log_probabilities, const Tensor& target, const OptionalTensor& weight,
                  int64_t reduction, int64_t ignored, double smoothing);
Tensor cross_entropy(const Tensor& logits, const Tensor& target, const OptionalTensor& weight,
                     int64_t reduction, int64_t ignored, double smoothing);

// Contractions.cpp
Tensor summed_product(std::string_view equation, TensorList tensors);
Tensor contracted_dims(const Tensor& a, const Tensor& b, IntArrayRef a_dims, IntArrayRef b_dims);

}  // namespace ops
MINIC10_END_NAMESPACE
