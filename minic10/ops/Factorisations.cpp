// Cholesky and Gaussian elimination, for stacks of matrices. They are unblocked, and compute in double.
#include <algorithm>
#include <cmath>

#include "cpu/Simd.h"
#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

void require_square(const Tensor& self) {
  MINIC10_CHECK(self.dim() >= 2 && self.size(-1) == self.size(-2), "expected square matrices, not shape ",
                self.sizes());
  MINIC10_CHECK(self.scalar_type() == kFloat || self.scalar_type() == kDouble, "not implemented for ",
                self.scalar_type());
}

Tensor working_copy(const Tensor& self) { return self.to(kDouble, false, true, MemoryFormat::Contiguous); }

IntArrayRef stack_shape(const Tensor& matrices) { return matrices.sizes().slice(0, matrices.dim() - 2); }

/// Factors in place, row by row, so that every sum is a dot product of two contiguous rows. Returns the order
/// of the first leading minor that is not positive definite, or 0.
int64_t factor_lower(double* matrix, int64_t size) {
  const auto dot = cpu::simd().of<double>().dot;
  for (int64_t i = 0; i < size; ++i) {
    double* row = matrix + i * size;
    for (int64_t j = 0; j < i; ++j) row[j] = (row[j] - dot(row, matrix + j * size, j)) / matrix[j * size + j];
    const double pivot = row[i] - dot(row, row, i);
    if (!(pivot > 0)) return i + 1;
    row[i] = std::sqrt(pivot);
    std::fill(row + i + 1, row + size, 0);
  }
  return 0;
}

/// Gauss-Jordan with partial pivoting on the first `size` of `width` columns, which leaves the solution in
/// the others. Returns the determinant, or nothing when the matrix is singular.
std::optional<double> eliminate(double* rows, int64_t size, int64_t width) {
  const auto row = [&](int64_t i) { return rows + i * width; };
  double determinant = 1;
  for (int64_t k = 0; k < size; ++k) {
    int64_t best = k;
    for (int64_t i = k + 1; i < size; ++i)
      if (std::abs(row(i)[k]) > std::abs(row(best)[k])) best = i;
    const double pivot = row(best)[k];
    if (pivot == 0) return std::nullopt;
    determinant *= best == k ? pivot : -pivot;
    if (best != k) std::swap_ranges(row(k), row(k + 1), row(best));
    for (int64_t j = k; j < width; ++j) row(k)[j] /= pivot;
    for (int64_t i = 0; i < size; ++i) {
      const double factor = i == k ? 0 : row(i)[k];
      for (int64_t j = k; j < width && factor != 0; ++j) row(i)[j] -= factor * row(k)[j];
    }
  }
  return determinant;
}

Tensor solve_for_matrices(const Tensor& a, const Tensor& b) {
  const int64_t size = a.size(-1);
  MINIC10_CHECK(b.dim() >= 2 && b.size(-2) == size, "cannot solve shape ", a.sizes(), " for ", b.sizes());
  const DimVector stack = infer_size_dimvector(stack_shape(a), stack_shape(b));
  const Tensor augmented = working_copy(cat({stacked_as(stack, a), stacked_as(stack, b)}, -1));
  const int64_t width = augmented.size(-1);
  for (int64_t index = 0; index * size * width < augmented.numel(); ++index)
    MINIC10_CHECK(eliminate(augmented.data_ptr<double>() + index * size * width, size, width), "matrix ",
                  index, " is singular");
  return dense(augmented.slice(-1, size), a.scalar_type());
}

}  // namespace

Tensor linalg_cholesky_impl(const Tensor& self, bool upper) {
  require_square(self);
  const Tensor factors = working_copy(upper ? self.mT() : self);
  const int64_t size = self.size(-1);
  for (int64_t index = 0; index * size * size < factors.numel(); ++index) {
    const int64_t minor = factor_lower(factors.data_ptr<double>() + index * size * size, size);
    MINIC10_CHECK(minor == 0, "matrix ", index, " is not positive-definite: its leading minor of order ",
                  minor, " is not");
  }
  return (upper ? factors.mT() : factors).to(self.scalar_type());
}

Tensor linalg_det_impl(const Tensor& A) {
  require_square(A);
  const Tensor matrices = working_copy(A), result = allocate(stack_shape(A), kDouble);
  const int64_t size = A.size(-1);
  for (int64_t index = 0; index < result.numel(); ++index)
    result.data_ptr<double>()[index] =
        eliminate(matrices.data_ptr<double>() + index * size * size, size, size).value_or(0);
  return result.to(A.scalar_type());
}

Tensor linalg_inv_impl(const Tensor& A) {
  require_square(A);
  return solve_for_matrices(A, eye(A.size(-1), A.options()));
}

Tensor linalg_solve_impl(const Tensor& A, const Tensor& B) {
  require_square(A);
  require_same_dtype(A, B);
  const bool vectors = B.dim() == 1 || B.sizes() == A.sizes().slice(0, A.dim() - 1);
  return vectors ? solve_for_matrices(A, B.unsqueeze(-1)).squeeze(-1) : solve_for_matrices(A, B);
}

}  // namespace ops
MINIC10_END_NAMESPACE
