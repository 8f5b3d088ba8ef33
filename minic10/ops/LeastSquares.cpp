// What rests on a numerical rank: the rank itself, the pseudo-inverse and least squares.
#include <cctype>
#include <cfloat>

#include "cpu/Reflectors.h"
#include "ops/Stacks.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {
namespace {

double epsilon_of(const Tensor& self) { return self.scalar_type() == kFloat ? FLT_EPSILON : DBL_EPSILON; }

double default_tolerance(const Tensor& self) {
  return epsilon_of(self) * double(std::max(self.size(-2), self.size(-1)));
}

/// Each of LAPACK's drivers has its own reading of an `rcond` that is not between 0 and 1.
double rank_tolerance(const Tensor& self, std::optional<double> rcond, std::string_view driver) {
  if (!rcond) return default_tolerance(self);
  if (*rcond < 0 || (driver == "gelsd" && (*rcond == 0 || *rcond >= 1))) return epsilon_of(self) / 2;
  if (driver == "gelsy") return std::min(*rcond, 1 - epsilon_of(self));  // it keeps the largest value
  return *rcond;
}

/// Which of the singular values count.
Tensor is_significant(const Tensor& self, const Tensor& values, const std::optional<Tensor>& atol,
                      const std::optional<Tensor>& rtol) {
  const Tensor absolute = Operand(atol) ? atol->to(kDouble) : zeros({}, kDouble);
  // An absolute tolerance alone switches the relative one off.
  const Tensor relative =
      Operand(rtol) ? rtol->to(kDouble) : where(absolute > 0, 0, full({}, default_tolerance(self), kDouble));
  const Tensor largest = values.size(-1) == 0 ? values.sum(-1, true) : values.amax(-1, true);
  return values > maximum(absolute.unsqueeze(-1), relative.unsqueeze(-1) * largest);
}

Tensor kept_reciprocals(const Tensor& values, const Tensor& is_kept) {
  return where(is_kept, values.reciprocal(), 0);
}

/// R and Q' b of a tall `a`, which leave a square problem with the same solutions.
TensorPair reduced_to_square(const Tensor& a, const Tensor& b) {
  const Tensor work = copy_by_columns(a), rotated = copy_by_columns(b);
  for_each_matrix(work, [&]<class T>(int64_t index) {
    std::vector<T> taus(a.size(-1));
    cpu::factor_qr(matrix_at<T>(work, index), taus.data());
    cpu::apply_reflectors(matrix_at<T>(work, index), taus.data(), cpu::Product::QTransposed,
                          matrix_at<T>(rotated, index));
    cpu::clear_below_diagonal(matrix_at<T>(work, index));
  });
  return {work.slice(-2, 0, a.size(-1)), rotated.slice(-2, 0, a.size(-1))};
}

Tensor solve_full_rank_triangle(const Tensor& triangle, const Tensor& b, bool upper) {
  // As in LAPACK, a matrix of zeros has the solution zero.
  const Tensor is_zero = triangle.flatten(-2).any(-1, true).logical_not();
  MINIC10_CHECK_WITH(LinAlgError, (triangle.diagonal(0, -2, -1).ne(0) | is_zero).all().is_nonzero(),
                     "driver \"gels\" needs matrices of full rank");
  return linalg_solve_triangular(triangle, b, upper).masked_fill_(is_zero.unsqueeze(-1), 0);
}

Tensor solve_full_rank(const Tensor& a, const Tensor& b) {
  if (a.size(-2) >= a.size(-1)) {
    const auto [r, rotated] = reduced_to_square(a, b);
    return solve_full_rank_triangle(r, rotated, true);
  }
  const auto [q, r] = linalg_qr(a.mT());
  return q.matmul(solve_full_rank_triangle(r.mT(), b, false));
}

/// The shortest solution, the rank and the singular values.
TensorTriple solve_any_rank(const Tensor& a, const Tensor& b, double tolerance) {
  const auto [square, rotated] = a.size(-2) > a.size(-1) ? reduced_to_square(a, b) : TensorPair(a, b);
  // The reflections turn an infinity into NaN, which linalg_svd would refuse.
  const auto [u, values, vh] = linalg_svd(square.nan_to_num(INFINITY, INFINITY, INFINITY), false);
  const Tensor is_kept = is_significant(a, values, std::nullopt, as_tolerance(tolerance));
  const Tensor weights = u.mT().matmul(rotated) * kept_reciprocals(values, is_kept).unsqueeze(-1);
  return {vh.mT().matmul(weights), is_kept.sum(-1), values};
}

}  // namespace

std::optional<Tensor> as_tolerance(std::optional<double> value) {
  if (!value) return std::nullopt;
  return full({}, *value, kDouble);
}

Tensor rank_of(const Tensor& self, const std::optional<Tensor>& atol, const std::optional<Tensor>& rtol,
               bool hermitian) {
  const Tensor values = hermitian ? linalg_eigvalsh(self.detach()).abs() : linalg_svdvals(self.detach());
  return is_significant(self, values, atol, rtol).sum(-1);
}

Tensor pseudo_inverse(const Tensor& self, const std::optional<Tensor>& atol,
                      const std::optional<Tensor>& rtol, bool hermitian) {
  if (hermitian) {
    const auto [values, vectors] = linalg_eigh(self);
    return (vectors * kept_reciprocals(values, is_significant(self, values.abs(), atol, rtol)).unsqueeze(-2))
        .matmul(vectors.mT());
  }
  const auto [u, values, vh] = linalg_svd(self, false);
  return (vh.mT() * kept_reciprocals(values, is_significant(self, values, atol, rtol)).unsqueeze(-2))
      .matmul(u.mT());
}

std::tuple<Tensor, Tensor, Tensor, Tensor> linalg_lstsq_impl(const Tensor& self, const Tensor& b,
                                                             std::optional<double> rcond,
                                                             std::optional<std::string_view> driver) {
  require_matrices(self);
  require_same_dtype(self, b);
  std::string method(driver.value_or("gelsy"));
  for (char& letter : method) letter = char(std::tolower(static_cast<unsigned char>(letter)));
  const bool gives_values = method == "gelsd" || method == "gelss";
  MINIC10_CHECK(gives_values || method == "gels" || method == "gelsy",
                "driver must be \"gels\", \"gelsy\", \"gelsd\" or \"gelss\", not \"", method, '"');
  const bool vectors = b.dim() == self.dim() - 1 && holds_vectors(self, b);
  const Tensor columns = vectors ? b.unsqueeze(-1) : b;
  MINIC10_CHECK(columns.dim() == self.dim() && columns.size(-2) == self.size(-2), "cannot solve shape ",
                self.sizes(), " for ", b.sizes());
  MINIC10_CHECK(!self.isnan().any().is_nonzero(), "the matrix has NaN");
  MINIC10_CHECK(!b.isnan().any().is_nonzero(), "the right-hand side has NaN");
  MINIC10_CHECK(!gives_values || self.isfinite().all().is_nonzero(), "the matrix has an infinity");
  const DimVector stack = infer_size_dimvector(stack_shape(self), stack_shape(columns));
  const Tensor a = stacked_as(stack, self), targets = stacked_as(stack, columns);

  Tensor solution, residuals = self.new_empty({0}), rank = empty({0}, kLong), values;
  if (method == "gels") {
    solution = solve_full_rank(a, targets);
  } else {
    std::tie(solution, rank, values) = solve_any_rank(a, targets, rank_tolerance(a, rcond, method));
  }
  if (method != "gelsy" && a.size(-2) > a.size(-1) && rank.eq(a.size(-1)).all().is_nonzero())
    residuals = (a.matmul(solution) - targets).square_().sum(-2);
  solution = copy_by_columns(solution);
  return {vectors ? solution.squeeze(-1) : solution, residuals, rank,
          gives_values ? values : self.new_empty({0})};
}

}  // namespace ops
MINIC10_END_NAMESPACE
