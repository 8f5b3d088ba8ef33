// What stands behind the entries of operators.txt. Tensor arguments are defined, and on the CPU unless the
// entry is tagged `anywhere`.
#pragma once

#include "cpu/Pointwise.h"
#include "ops/Output.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {

/// A tensor, a number or nothing, borrowed for the length of a call.
struct Operand {
  Operand() = default;
  Operand(const Tensor& value) : tensor(&value) {}
  Operand(const Scalar& value) : scalar(&value) {}
  Operand(const std::optional<Tensor>& value) : tensor(value && value->defined() ? &*value : nullptr) {}
  Operand(const std::optional<Scalar>& value) : scalar(value ? &*value : nullptr) {}
  explicit operator bool() const { return tensor || scalar; }
  ScalarType dtype() const { return tensor ? tensor->scalar_type() : scalar->type(); }

  const Tensor* tensor = nullptr;
  const Scalar* scalar = nullptr;
};

using cpu::Pointwise;
#include "Implementations.inc"

// Factories.cpp
/// An uninitialised contiguous CPU tensor.
Tensor allocate(IntArrayRef sizes, ScalarType dtype);
/// The same, with the shape of `model`, which is dense. `dtype` is no wider than its own.
Tensor allocate_like(const TensorImpl& model, ScalarType dtype);
/// Dense strides for `sizes` that order the dimensions as the `models`, broadcast to it, do.
DimVector strides_like(IntArrayRef sizes, ArrayRef<const Tensor*> models);
/// Fills a new tensor, without counting that as a write.
Tensor filled(Tensor fresh, const Scalar& value);
/// A new tensor that has been filled by other means, at version 0 again.
inline Tensor as_new(const Tensor& fresh) {
  fresh.storage().unsafeGetStorageImpl()->forget_writes();
  return fresh;
}

// Views.cpp
/// The same elements and version counter, with no tie to the history of `self`.
Tensor detached(const Tensor& self);
Tensor same_view(const Tensor& self);
/// The caller vouches that the storage holds this view.
Tensor strided_view(const Tensor& self, IntArrayRef sizes, IntArrayRef strides, int64_t offset);
void adopt_view(const Tensor& self, const Tensor& view);
/// The same, counted as a write.
void restride(const Tensor& self, const Tensor& view);
DimVector all_dims(int64_t rank);
/// For each dimension, whether `dims` names it. Throws when it names one twice.
InlineVector<bool, 8> dim_mask(IntArrayRef dims, int64_t rank);
/// A 0-d tensor as one of shape [1], and any other as it is.
Tensor at_least_1d(const Tensor& self);

// Copy.cpp
void copy_impl(const Tensor& self, const Tensor& source);
/// 16-bit floats as float, and any other tensor as it is.
inline Tensor widened(const Tensor& self) {
  return isReducedFloatingType(self.scalar_type()) ? self.to(kFloat) : self;
}
/// Copies into a new tensor, without checks and without counting that as a write.
void initialise(const Tensor& fresh, const Tensor& source);
Tensor converted(const Tensor& self, TensorOptions options, bool copy, std::optional<MemoryFormat> format);
/// `self` if it is contiguous and of that dtype, else such a copy.
Tensor dense(const Tensor& self, ScalarType dtype);

// Rearrange.cpp
Tensor cat_impl(TensorList tensors, int64_t dim);
Tensor triangle(const Tensor& self, int64_t diagonal, bool upper);

// Indexing.cpp
void scatter_along(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                   bool accumulate);

// Elementwise.cpp
ScalarType common_dtype(ArrayRef<Operand> operands);
Tensor pointwise(const Pointwise& kernel, ArrayRef<Operand> operands, Output out);

// Arithmetic.cpp
/// A parameter in the dtype of the computation, so that it plays no part in promotion.
Scalar parameter_as(ScalarType dtype, const Scalar& value);
Tensor add_scaled(Operand a, Operand b, const Scalar& alpha, bool subtract, Output out);
Tensor add_combined(const Pointwise& kernel, const Tensor& self, const Tensor& a, const Tensor& b,
                    const Scalar& value, Output out);
Tensor checked_division(const Pointwise& kernel, Operand a, Operand b, Output out);
Tensor divide_rounding(Operand a, Operand b, std::optional<std::string_view> mode, Output out);
Tensor power(Operand base, Operand exponent, Output out);
Tensor lerp_impl(const Tensor& self, const Tensor& end, Operand weight, Output out);
Tensor clamped(const Tensor& self, Operand low, Operand high, Output out);
Tensor activation(const Pointwise& kernel, ArrayRef<Operand> operands, Output out);
Tensor where_impl(const Tensor& condition, Operand a, Operand b, Output out);
Tensor masked_fill_impl(const Tensor& self, const Tensor& mask, Operand value, Output out);

// Reductions.cpp, Statistics.cpp and Lines.cpp
Tensor prod_impl(const Tensor& self, OptionalIntArrayRef dims, bool keepdim, std::optional<ScalarType> dtype);
TensorPair extremes(const Tensor& self, IntArrayRef dims, bool keepdim, bool largest);
Tensor extreme_values(const Tensor& self, IntArrayRef dims, bool keepdim, bool largest);
Tensor extreme_indices(const Tensor& self, std::optional<int64_t> dim, bool keepdim, bool largest);
Tensor truth(const Tensor& self, IntArrayRef dims, bool keepdim, bool all);
Tensor variance(const Tensor& self, OptionalIntArrayRef dims, bool unbiased, bool keepdim);
Tensor normalised_exp(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype, bool logarithm);
Tensor scan(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype, bool multiply);
TensorPair first_in_order(const Tensor& self, int64_t count, int64_t dim, bool descending);

// Losses.cpp
Tensor reduced(const Tensor& losses, int64_t reduction);

// LinearAlgebra.cpp
/// Broadcasts all but the last two dimensions to `batch`.
Tensor stacked_as(IntArrayRef batch, const Tensor& matrices);
Tensor product_of_ranks(const Tensor& a, int64_t a_rank, const Tensor& b, int64_t b_rank);
using Multiply = Tensor (*)(const Tensor&, const Tensor&);
Tensor add_product(const Tensor& self, Multiply multiply, const Tensor& a, const Tensor& b,
                   const Scalar& beta, const Scalar& alpha);

// Solves.cpp and LeastSquares.cpp
/// Whether `b` stands for vectors beside the matrices `a`.
bool holds_vectors(const Tensor& a, const Tensor& b);
Tensor pseudo_inverse(const Tensor& self, const std::optional<Tensor>& atol,
                      const std::optional<Tensor>& rtol, bool hermitian);
Tensor rank_of(const Tensor& self, const std::optional<Tensor>& atol, const std::optional<Tensor>& rtol,
               bool hermitian);
std::optional<Tensor> as_tolerance(std::optional<double> value);

inline bool is_mask(const Tensor& index) {
  return index.scalar_type() == kBool || index.scalar_type() == kByte;
}

inline void require_floating(ScalarType dtype) {
  MINIC10_CHECK(isFloatingType(dtype), "expected a floating-point dtype, not ", dtype);
}

inline void require_same_dtype(const Tensor& a, const Tensor& b) {
  MINIC10_CHECK(a.scalar_type() == b.scalar_type(), "the dtypes must be the same, not ", a.scalar_type(),
                " and ", b.scalar_type());
}

}  // namespace ops
MINIC10_END_NAMESPACE
