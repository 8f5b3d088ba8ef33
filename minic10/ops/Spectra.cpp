// QR, eigenvalues and singular values.
#include "cpu/Reflectors.h"
#include "cpu/Spectral.h"
#include "ops/Recording.h"
#include "ops/Stacks.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

struct Oddities {
  bool has_nan = false, has_infinity = false, has_infinity_off_diagonal = false;
};

enum class Read { All, LowerHalf };

template <class T>
Oddities oddities_of(cpu::Block<T> a, Read read) {
  Oddities found;
  for (int64_t j = 0; j < a.columns; ++j) {
    for (int64_t i = read == Read::LowerHalf ? j : 0; i < a.rows; ++i) {
      if (MINIC10_LIKELY(std::isfinite(a(i, j)))) continue;
      found.has_nan |= std::isnan(a(i, j));
      found.has_infinity |= std::isinf(a(i, j));
      found.has_infinity_off_diagonal |= std::isinf(a(i, j)) && i != j;
    }
  }
  return found;
}

template <class T>
void fill_with_nan(T* values, int64_t count, std::initializer_list<cpu::Block<T>> matrices) {
  std::fill_n(values, count, NAN);
  for (const cpu::Block<T>& matrix : matrices) std::fill_n(matrix.data, matrix.rows * matrix.columns, NAN);
}

/// Whether libtorch reports such a matrix; otherwise it returns NaN. Its LAPACK has a formula for sizes up to
/// 2, and finds the vectors of those above 25 by a method that does not notice.
bool eigh_reports(Oddities oddities, int64_t size, bool with_vectors) {
  return (oddities.has_nan || oddities.has_infinity_off_diagonal) && size > 2 &&
         (size <= 25 || !with_vectors);
}

TensorPair symmetric_spectrum(const Tensor& self, std::string_view half, bool with_vectors) {
  require_square(self);
  const bool upper = half == "U" || half == "u";
  MINIC10_CHECK(upper || half == "L" || half == "l", "UPLO must be \"L\" or \"U\", not \"", half, '"');
  const int64_t size = self.size(-1), vector_size = with_vectors ? size : 0;
  const Tensor work = copy_by_columns(upper ? self.mT() : self);
  const Tensor values = new_stack(stack_shape(self), size, self.scalar_type());
  const Tensor vectors = new_matrices(stack_shape(self), vector_size, vector_size, self.scalar_type());
  if (size <= 1) return {values.copy_(work.diagonal(0, -2, -1)), filled(vectors, 1)};

  for_each_matrix(work, [&]<class T>(int64_t index) {
    const cpu::Block<T> a = matrix_at<T>(work, index), found = matrix_at<T>(vectors, index);
    const Oddities oddities = oddities_of(a, Read::LowerHalf);
    MINIC10_CHECK_WITH(LinAlgError, !eigh_reports(oddities, size, with_vectors),
                       "the algorithm failed to converge: ", matrix_name(self, index),
                       " has non-finite values");
    if (oddities.has_nan || oddities.has_infinity)
      return fill_with_nan(vector_at<T>(values, index), size, {found});
    MINIC10_CHECK_WITH(LinAlgError, cpu::decompose_symmetric(a, vector_at<T>(values, index), found),
                       "the algorithm failed to converge for ", matrix_name(self, index));
  });
  return {values, vectors};
}

enum class Vectors { None, Reduced, Full };

TensorTriple singular_spectrum(const Tensor& self, Vectors wanted, std::optional<std::string_view> driver) {
  require_matrices(self);
  MINIC10_CHECK(!driver, "`driver` is only for CUDA tensors");
  const bool is_wide = self.size(-2) < self.size(-1);
  const Tensor work = copy_by_columns(is_wide ? self.mT() : self);
  const int64_t size = work.size(-1), rows = wanted == Vectors::None ? 0 : work.size(-2),
                side = std::min(size, rows);
  const Tensor values = new_stack(stack_shape(self), size, self.scalar_type());
  const Tensor u =
      new_matrices(stack_shape(self), rows, wanted == Vectors::Full ? rows : side, self.scalar_type());
  const Tensor v = new_matrices(stack_shape(self), side, side, self.scalar_type());

  for_each_matrix(work, [&]<class T>(int64_t index) {
    const cpu::Block<T> a = matrix_at<T>(work, index), left = matrix_at<T>(u, index),
                        right = matrix_at<T>(v, index);
    if (size == 0) return cpu::set_identity(left);
    const Oddities oddities = oddities_of(a, Read::All);
    MINIC10_CHECK_WITH(LinAlgError, !oddities.has_nan,
                       "the algorithm failed to converge: ", matrix_name(self, index),
                       " has non-finite values");
    if (oddities.has_infinity) return fill_with_nan(vector_at<T>(values, index), size, {left, right});
    MINIC10_CHECK_WITH(LinAlgError, cpu::decompose_singular(a, vector_at<T>(values, index), left, right),
                       "the algorithm failed to converge for ", matrix_name(self, index));
  });
  return {is_wide ? v : u, values, copy_by_columns((is_wide ? u : v).mT())};
}

}  // namespace

TensorPair linalg_qr_impl(const Tensor& A, std::string_view mode) {
  require_matrices(A);
  MINIC10_CHECK(mode == "reduced" || mode == "complete" || mode == "r",
                "mode must be \"reduced\", \"complete\" or \"r\", not \"", mode, '"');
  const int64_t rows = A.size(-2), steps = std::min(rows, A.size(-1)),
                inner = mode == "complete" ? rows : steps;
  const bool with_q = mode != "r";
  const Tensor work = copy_by_columns(A);
  const Tensor q = with_q ? new_matrices(stack_shape(A), rows, inner, A.scalar_type()) : A.new_empty({0});
  for_each_matrix(work, [&]<class T>(int64_t index) {
    const cpu::Block<T> a = matrix_at<T>(work, index);
    std::vector<T> taus(steps);
    cpu::factor_qr(a, taus.data());
    if (with_q) {
      cpu::set_identity(matrix_at<T>(q, index));
      cpu::apply_reflectors(a, taus.data(), cpu::Product::QOfIdentity, matrix_at<T>(q, index));
    }
    cpu::clear_below_diagonal(a);
  });
  return {q, inner == rows ? work : copy_by_columns(work.slice(-2, 0, inner))};
}

TensorPair linalg_eigh_impl(const Tensor& self, std::string_view UPLO) {
  return symmetric_spectrum(self, UPLO, true);
}

// The derivative of the values needs the vectors.
Tensor linalg_eigvalsh_impl(const Tensor& self, std::string_view UPLO) {
  return std::get<0>(is_recorded(self) ? linalg_eigh(self, UPLO) : symmetric_spectrum(self, UPLO, false));
}

TensorTriple linalg_svd_impl(const Tensor& A, bool full_matrices, std::optional<std::string_view> driver) {
  return singular_spectrum(A, full_matrices ? Vectors::Full : Vectors::Reduced, driver);
}

Tensor linalg_svdvals_impl(const Tensor& A, std::optional<std::string_view> driver) {
  return std::get<1>(is_recorded(A) ? linalg_svd(A, false, driver)
                                    : singular_spectrum(A, Vectors::None, driver));
}

}  // namespace ops
MINIC10_END_NAMESPACE
