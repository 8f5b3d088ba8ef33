// Cholesky and LU, and what follows from them: solutions, inverses and determinants.
#include <numeric>

#include "cpu/Triangular.h"
#include "ops/Stacks.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

/// Throws for the first matrix whose `info` is not 0.
template <class Failure = LinAlgError>
void check_info(const Tensor& matrices, const Tensor& info, const char* before, const char* after) {
  const int32_t* codes = info.data_ptr<int32_t>();
  for (int64_t index = 0; index < info.numel(); ++index)
    if (codes[index] != 0) throw Failure(str(matrix_name(matrices, index), before, codes[index], after));
}

struct Factored {
  explicit Factored(const Tensor& a)
      : lu(copy_by_columns(a)),
        pivots(new_stack(stack_shape(a), std::min(a.size(-2), a.size(-1)), kInt)),
        info(allocate(stack_shape(a), kInt)) {
    for_each_matrix(lu, [&]<class T>(int64_t index) {
      info.data_ptr<int32_t>()[index] =
          int32_t(cpu::factor_lu(matrix_at<T>(lu, index), vector_at<int32_t>(pivots, index)));
    });
  }
  template <class Failure = LinAlgError>
  void require_regular() const {
    check_info<Failure>(lu, info, " is singular: pivot ", " is zero");
  }

  Tensor lu, pivots, info;
};

/// The shape of the stack of solutions, after the checks that all solves share.
DimVector solution_stack(const Tensor& a, const Tensor& b, bool left) {
  require_square(a);
  require_same_dtype(a, b);
  MINIC10_CHECK(b.dim() >= 2 && b.size(left ? -2 : -1) == a.size(-1), "cannot solve ",
                left ? "AX = B" : "XA = B", " for shapes ", a.sizes(), " and ", b.sizes());
  return infer_size_dimvector(stack_shape(a), stack_shape(b));
}

/// For each solution, the index of its matrix in `a`, which may be broadcast.
Tensor matrix_indices(const Tensor& a, IntArrayRef stack) {
  const Tensor own = allocate(stack_shape(a), kLong);
  std::iota(own.data_ptr<int64_t>(), own.data_ptr<int64_t>() + own.numel(), 0);
  return dense(own.expand(stack), kLong);
}

Tensor solve_factored(const Tensor& lu, const Tensor& pivots, const Tensor& b, bool left, bool transposed) {
  const DimVector stack = solution_stack(lu, b, left);
  const Tensor given = left ? b : b.mT(), indices = matrix_indices(lu, stack);
  // Rows that are contiguous are read where they are, which saves a pass over them.
  const bool by_rows = given.is_contiguous() && stack_shape(given) == IntArrayRef(stack);
  const Tensor solution = by_rows ? new_matrices(stack, given.size(-2), given.size(-1), b.scalar_type())
                                  : copy_by_columns(given, stack);
  for_each_matrix(solution, [&]<class T>(int64_t index) {
    const int64_t own = indices.data_ptr<int64_t>()[index];
    const cpu::Block<T> x = matrix_at<T>(solution, index);
    cpu::Block<T> source = x;
    if (by_rows) source = {given.data_ptr<T>() + index * x.rows * x.columns, x.rows, x.columns, x.columns, 1};
    cpu::solve_lu(matrix_at<T>(lu, own), vector_at<int32_t>(pivots, own), transposed == left, source, x);
  });
  return left ? solution : solution.mT();
}

Tensor checked_pivots(const Tensor& lu, const Tensor& pivots) {
  DimVector sizes(stack_shape(lu));
  sizes.push_back(std::min(lu.size(-2), lu.size(-1)));
  MINIC10_CHECK(pivots.scalar_type() == kInt && pivots.sizes() == sizes, "the pivots must be Int of shape ",
                sizes, ", not ", pivots.scalar_type(), " of shape ", pivots.sizes());
  Tensor result = dense(pivots, kInt);
  for (const int32_t pivot : ArrayRef(result.data_ptr<int32_t>(), result.numel()))
    MINIC10_CHECK(pivot >= 1 && pivot <= lu.size(-2), "pivot ", pivot, " is not between 1 and ", lu.size(-2));
  return result;
}

/// The diagonal of U, and the sign of the permutation.
TensorPair determinant_factors(const Tensor& self) {
  require_square(self);
  // The transpose of a contiguous matrix needs no rearranging. libtorch factors that too, and rounds alike.
  const Factored factored(self.is_contiguous() ? self.mT() : self);
  const Tensor swaps = factored.pivots.ne(arange(1, self.size(-1) + 1)).sum(-1);
  return {factored.lu.diagonal(0, -2, -1), (1 - 2 * swaps.remainder(2)).to(self.scalar_type())};
}

}  // namespace

bool holds_vectors(const Tensor& a, const Tensor& b) {
  return b.dim() == 1 || b.sizes() == a.sizes().slice(0, a.dim() - 1);
}

TensorPair linalg_cholesky_ex_impl(const Tensor& self, bool upper, bool check_errors) {
  require_square(self);
  const Tensor factors = copy_by_columns(upper ? self.mT() : self), info = allocate(stack_shape(self), kInt);
  for_each_matrix(factors, [&]<class T>(int64_t index) {
    info.data_ptr<int32_t>()[index] = int32_t(cpu::factor_cholesky(matrix_at<T>(factors, index)));
    cpu::clear_above_diagonal(matrix_at<T>(factors, index));
  });
  if (check_errors)
    check_info(self, info, " is not positive-definite: its leading minor of order ", " is not");
  return {upper ? copy_by_columns(factors.mT()) : factors, info};
}

Tensor linalg_solve_triangular_impl(const Tensor& self, const Tensor& B, bool upper, bool left,
                                    bool unitriangular) {
  const Tensor given = B.to(self.scalar_type());  // libtorch converts here, and in no other solve
  const DimVector stack = solution_stack(self, given, left);
  // Either order of the elements will do, so the transposed one is not rearranged.
  const bool by_rows = self.is_contiguous();
  const Tensor stored = by_rows ? self.mT() : copy_by_columns(self);
  const Tensor indices = matrix_indices(self, stack);
  Tensor solution = copy_by_columns(given, stack);
  for_each_matrix(solution, [&]<class T>(int64_t index) {
    const cpu::Block<T> a = matrix_at<T>(stored, indices.data_ptr<int64_t>()[index]),
                        b = matrix_at<T>(solution, index);
    cpu::solve_triangular(by_rows == left ? a.t() : a, {upper == left, unitriangular}, left ? b : b.t());
  });
  return solution;
}

Tensor cholesky_solve_impl(const Tensor& self, const Tensor& input2, bool upper) {
  require_square(input2);
  require_same_dtype(self, input2);
  const Tensor lower = upper ? input2.mT() : input2;
  return linalg_solve_triangular(lower.mT(), linalg_solve_triangular(lower, self, false), true);
}

Tensor cholesky_inverse_impl(const Tensor& self, bool upper) {
  require_square(self);
  MINIC10_CHECK_WITH(LinAlgError, self.diagonal(0, -2, -1).all().is_nonzero(),
                     "a factor is singular: its diagonal has a zero");
  return cholesky_solve_impl(eye(self.size(-1), self.options()), self, upper);
}

TensorTriple linalg_lu_factor_ex_impl(const Tensor& A, bool pivot, bool check_errors) {
  require_matrices(A);
  MINIC10_CHECK(pivot, "LU without pivoting is not implemented on the CPU");
  const Factored factored(A);
  if (check_errors) factored.require_regular<Error>();  // libtorch's is no LinAlgError here
  return {factored.lu, factored.pivots, factored.info};
}

TensorPair linalg_lu_factor_impl(const Tensor& A, bool pivot) {
  auto [lu, pivots, info] = linalg_lu_factor_ex(A, pivot, true);
  return {std::move(lu), std::move(pivots)};
}

TensorTriple linalg_lu_impl(const Tensor& A, bool pivot) {
  const auto [lu, pivots, info] = linalg_lu_factor_ex(A, pivot);
  return lu_unpack(lu, pivots);
}

TensorTriple lu_unpack_impl(const Tensor& LU_data, const Tensor& LU_pivots, bool unpack_data,
                            bool unpack_pivots) {
  require_matrices(LU_data);
  const int64_t rows = LU_data.size(-2), steps = std::min(rows, LU_data.size(-1));
  Tensor p = LU_data.new_empty({0}), l = LU_data.new_empty({0}), u = LU_data.new_empty({0});
  if (unpack_data) {
    l = (LU_data.slice(-1, 0, steps).tril(-1) + eye(rows, steps, LU_data.options())).contiguous();
    u = LU_data.slice(-2, 0, steps).triu().contiguous();
  }
  if (unpack_pivots) {
    const Tensor pivots = checked_pivots(LU_data, LU_pivots);
    p = filled(new_stack(stack_shape(LU_data), {rows, rows}, LU_data.scalar_type()), 0);
    for_each_matrix(p, [&]<class T>(int64_t index) {
      DimVector order = all_dims(rows);
      for (int64_t i = 0; i < steps; ++i)
        std::swap(order[i], order[vector_at<int32_t>(pivots, index)[i] - 1]);
      for (int64_t i = 0; i < rows; ++i) matrix_at<T>(p, index).t()(order[i], i) = 1;
    });
  }
  return {p, l, u};
}

Tensor linalg_lu_solve_impl(const Tensor& LU, const Tensor& pivots, const Tensor& B, bool left,
                            bool adjoint) {
  require_square(LU);
  return solve_factored(LU.mT().is_contiguous() ? LU : copy_by_columns(LU), checked_pivots(LU, pivots), B,
                        left, adjoint);
}

TensorPair linalg_solve_ex_impl(const Tensor& A, const Tensor& B, bool left, bool check_errors) {
  require_square(A);
  const bool vectors = holds_vectors(A, B);
  MINIC10_CHECK(left || !vectors, "XA = B takes no vectors, and B has shape ", B.sizes(),
                "; pass B.unsqueeze(-2)");
  const Tensor b = vectors ? B.unsqueeze(-1) : B;
  solution_stack(A, b, left);
  const Factored factored(A);
  if (check_errors) factored.require_regular();
  const Tensor solution = solve_factored(factored.lu, factored.pivots, b, left, /*transposed=*/false);
  return {vectors ? solution.squeeze(-1) : solution, factored.info};
}

TensorPair linalg_inv_ex_impl(const Tensor& A, bool check_errors) {
  require_square(A);
  return linalg_solve_ex_impl(A, eye(A.size(-1), A.options()).expand_as(A), true, check_errors);
}

Tensor linalg_det_impl(const Tensor& A) {
  const auto [diagonal, sign] = determinant_factors(A);
  return diagonal.prod(-1) * sign;
}

TensorPair linalg_slogdet_impl(const Tensor& A) {
  const auto [diagonal, sign] = determinant_factors(A);
  return {diagonal.sign().prod(-1) * sign, diagonal.abs().log().sum(-1)};
}

Tensor logdet_impl(const Tensor& self) {
  const auto [sign, magnitude] = linalg_slogdet(self);
  return where(sign < 0, NAN, magnitude);
}

}  // namespace ops
MINIC10_END_NAMESPACE
