// Gradients of matrix products and decompositions. In the comments, ' transposes and g is a gradient.
#include "autograd/Formulas.h"

MINIC10_BEGIN_NAMESPACE
namespace autograd {
namespace {

Tensor or_zeros(const Tensor& grad, const Tensor& like) { return grad.defined() ? grad : zeros_like(like); }

Tensor as_scale(const Tensor& numbers) { return numbers.unsqueeze(-1).unsqueeze(-1); }

Tensor skew_part(const Tensor& matrices) { return (matrices - matrices.mT()) * 0.5; }

/// Element (i, j) is values[j] - values[i], and 1 on the diagonal.
Tensor gaps_between(const Tensor& values) {
  return values.unsqueeze(-2) - values.unsqueeze(-1) + eye(values.size(-1), values.options());
}

Tensor inverse_transposed(const Tensor& self) { return std::get<0>(linalg_inv_ex(self)).mT(); }

/// For A = Q R with a square R: gA = (gQ + Q M) R'^-1, where M is symmetric with the lower half of R gR' -
/// gQ' Q.
Tensor tall_qr_gradient(const Tensor& grad_q, const Tensor& grad_r, const Tensor& q, const Tensor& r) {
  const Tensor m = r.matmul(grad_r.mT()) - grad_q.mT().matmul(q);
  return linalg_solve_triangular(r.mT(), grad_q + q.matmul(m.tril() + m.tril(-1).mT()), false, false);
}

}  // namespace

Tensor left_factor_gradient(const Tensor& grad, IntArrayRef sizes, const Tensor& right) {
  if (right.dim() == 1) return grad.unsqueeze(-1) * right;
  return (sizes.size() == 1 ? grad.unsqueeze(-2) : grad).matmul(right.mT());
}

Tensor right_factor_gradient(const Tensor& grad, const Tensor& left, IntArrayRef sizes) {
  if (sizes.size() == 1) {
    if (left.dim() == 1) return grad * left;
    return grad.flatten().matmul(left.flatten(0, -2));
  }
  if (left.dim() == 1) return left.unsqueeze(-1) * grad.unsqueeze(-2);
  // Against one matrix a stack is just more rows, and the product sums over them.
  if (sizes.size() == 2) return left.flatten(0, -2).t().mm(grad.flatten(0, -2));
  return left.mT().matmul(grad);
}

Tensor system_gradient(const Tensor& grad_b, const Tensor& solution, IntArrayRef sizes, bool left) {
  if (solution.dim() < int64_t(sizes.size())) return -grad_b.unsqueeze(-1) * solution.unsqueeze(-2);
  return left ? -grad_b.matmul(solution.mT()) : -solution.mT().matmul(grad_b);
}

Tensor triangle_of(const Tensor& matrices, bool upper, bool strictly) {
  return upper ? matrices.triu(strictly) : matrices.tril(-int64_t(strictly));
}

// gA = L'^-1 S L^-1, where S is symmetric with half of the lower half of L' gL.
Tensor cholesky_gradient(const Tensor& grad, const Tensor& factor, bool upper) {
  const Tensor l = upper ? factor.mT() : factor;
  const Tensor half = l.mT().matmul(upper ? grad.mT() : grad).tril() * 0.5;
  const Tensor inner = linalg_solve_triangular(l.mT(), half + half.tril(-1).mT(), true);
  return linalg_solve_triangular(l, inner, false, false);
}

Tensor root_gradient(const Tensor& grad_product, const Tensor& factor, bool upper) {
  const Tensor symmetric = grad_product + grad_product.mT();
  return upper ? factor.matmul(symmetric) : symmetric.matmul(factor);
}

// For the leading square, gA = P L'^-1 (the strictly lower half of L' gL + the upper half of gU U') U'^-1.
// The rest of a wide matrix is L U2, and that of a tall one L2 U.
Tensor lu_gradient(const Tensor& grad, const Tensor& packed, const Tensor& pivots) {
  const auto [p, whole_l, whole_u] = lu_unpack(packed, pivots);
  const int64_t k = whole_l.size(-1);
  const Tensor l = whole_l.slice(-2, 0, k), u = whole_u.slice(-1, 0, k),
               square = grad.slice(-2, 0, k).slice(-1, 0, k);
  const auto by_l = [&](const Tensor& x) { return linalg_solve_triangular(l.mT(), x, true, true, true); };
  const auto by_u = [&](const Tensor& x) { return linalg_solve_triangular(u.mT(), x, false, false); };

  const Tensor beside = by_l(grad.slice(-2, 0, k).slice(-1, k)),
               below = by_u(grad.slice(-2, k).slice(-1, 0, k));
  const Tensor grad_l = square.tril(-1) - beside.matmul(whole_u.slice(-1, k).mT());
  const Tensor grad_u = square.triu() - whole_l.slice(-2, k).mT().matmul(below);
  const Tensor leading = by_l(by_u(l.mT().matmul(grad_l).tril(-1) + grad_u.matmul(u.mT()).triu()));
  return p.matmul(packed.size(-1) > k ? cat({leading, beside}, -1) : cat({leading, below}, -2));
}

Tensor packed_factors_gradient(const Tensor& grad_product, const Tensor& packed, const Tensor& pivots,
                               bool adjoint) {
  const auto [p, l, u] = lu_unpack(packed, pivots);
  const Tensor permuted = p.mT().matmul(adjoint ? grad_product.mT() : grad_product);
  return permuted.matmul(u.mT()).tril(-1) + l.mT().matmul(permuted).triu();
}

// The cofactors are det(A) A'^-1. A singular matrix has them too: they are U diag(c) V' up to a sign, where
// c[i] is the product of the other singular values. libtorch goes to that length only for a second
// derivative.
Tensor det_gradient(const Tensor& grad, const Tensor& self, const Tensor& det) {
  if (self.size(-1) == 1) return as_scale(grad);
  const Tensor is_singular = as_scale(det == 0);
  if (!is_singular.any().is_nonzero()) return as_scale(grad * det) * inverse_transposed(self);
  const Tensor identity = eye(self.size(-1), self.options());
  const Tensor regular = as_scale(det) * inverse_transposed(where(is_singular, identity, self));
  if (!GradMode::is_enabled()) return as_scale(grad) * regular;
  // The stand-in has distinct singular values, so that its own derivative is finite.
  const auto [u, s, vh] =
      linalg_svd(where(is_singular, self, arange(1, self.size(-1) + 1, self.options()).diag()));
  const Tensor singular =
      as_scale(u.det() * vh.det()) * (u * product_of_others(s, -1).unsqueeze(-2)).matmul(vh);
  return as_scale(grad) * where(is_singular, singular, regular);
}

Tensor log_det_gradient(const Tensor& grad, const Tensor& self) {
  if (!grad.defined()) return {};
  return as_scale(grad) * inverse_transposed(self);
}

Tensor qr_gradient(const Tensor& grad_q, const Tensor& grad_r, const Tensor& q, const Tensor& r,
                   std::string_view mode) {
  MINIC10_CHECK(mode != "r", "linalg_qr: the derivative needs Q, which mode \"r\" does not compute");
  const int64_t k = r.size(-2);
  MINIC10_CHECK(k <= r.size(-1), "linalg_qr: mode \"complete\" has no derivative for more rows than columns");
  const Tensor given_q = or_zeros(grad_q, q), given_r = or_zeros(grad_r, r);
  // The columns beyond the square are Q R2.
  const Tensor beside = q.matmul(given_r.slice(-1, k));
  const Tensor through_q = given_q + q.matmul(r.slice(-1, k)).matmul(given_r.slice(-1, k).mT());
  return cat({tall_qr_gradient(through_q, given_r.slice(-1, 0, k), q, r.slice(-1, 0, k)), beside}, -1);
}

Tensor eigh_gradient(const Tensor& grad_values, const Tensor& grad_vectors, const Tensor& values,
                     const Tensor& vectors) {
  Tensor inner = or_zeros(grad_values, values).diag_embed();
  if (grad_vectors.defined())
    inner = inner + skew_part(vectors.mT().matmul(grad_vectors)) / gaps_between(values);
  return vectors.matmul(inner).matmul(vectors.mT());
}

Tensor svd_gradient(TensorList grads, const Tensor& whole_u, const Tensor& s, const Tensor& whole_vh) {
  const int64_t k = s.size(-1);
  const Tensor u = whole_u.slice(-1, 0, k), v = whole_vh.slice(-2, 0, k).mT();
  Tensor total = (u * or_zeros(grads[1], s).unsqueeze(-2)).matmul(v.mT());
  // What one side adds: a rotation within its vectors, and whatever of their gradient points out of their
  // span.
  const auto through = [&](const Tensor& own, const Tensor& grad, const Tensor& opposite) {
    const Tensor within = own.mT().matmul(grad), scale = s.unsqueeze(-2);
    Tensor moved = own.matmul(skew_part(within) * 2 / gaps_between(s * s) * scale);
    if (own.size(-2) > k) moved = moved + (grad - own.matmul(within)) / scale;
    return moved.matmul(opposite.mT());
  };
  if (grads[0].defined()) total = total + through(u, grads[0].slice(-1, 0, k), v);
  if (grads[2].defined()) total = total + through(v, grads[2].slice(-2, 0, k).mT(), u).mT();
  return total;
}

// With X the pseudo-inverse: gA = -X' g X' + (I - A X) g' X X' + X' X g' (I - X A).
Tensor pinv_gradient(const Tensor& grad, const Tensor& self, const Tensor& inverse) {
  const Tensor x = inverse.mT(), projected = grad.mT().matmul(inverse);
  const Tensor left = projected.matmul(x), right = x.matmul(inverse).matmul(grad.mT());
  return left - self.matmul(inverse.matmul(left)) + right - right.matmul(inverse.matmul(self)) -
         x.matmul(grad).matmul(x);
}

std::pair<Tensor, Tensor> least_squares_gradients(const Tensor& grad_solution, const Tensor& grad_residuals,
                                                  const Tensor& a, const Tensor& b, const Tensor& solution) {
  const bool vectors = ops::holds_vectors(a, b);
  const auto as_matrix = [&](const Tensor& tensor) { return vectors ? tensor.unsqueeze(-1) : tensor; };
  const Tensor inverse = linalg_pinv(a), grad = as_matrix(or_zeros(grad_solution, solution));
  Tensor grad_a = pinv_gradient(grad.matmul(as_matrix(b).mT()), a, inverse),
         grad_b = inverse.mT().matmul(grad);
  if (grad_residuals.defined() && grad_residuals.numel() > 0) {
    const Tensor error = (a.matmul(as_matrix(solution)) - as_matrix(b)) * grad_residuals.unsqueeze(-2) * 2;
    grad_a = grad_a + error.matmul(as_matrix(solution).mT());
    grad_b = grad_b - error;
  }
  return {grad_a, vectors ? grad_b.squeeze(-1) : grad_b};
}

}  // namespace autograd
MINIC10_END_NAMESPACE
