// Triangular solves, Cholesky and LU. Each halves its matrix until a small block is left, so that nearly all
// the work is in matrix products. They check nothing, and the matrices that they factor have contiguous
// columns.
#pragma once

#include "cpu/Block.h"

MINIC10_BEGIN_NAMESPACE
namespace cpu {

/// Replaces `b` by the X of `a` X = `b`. It reads only that triangle of `a`.
template <class T>
void solve_triangular(Block<T> a, Triangle triangle, Block<T> b);

/// Replaces the lower half of `a` by L, and spoils the upper. Returns the order of the first leading minor
/// that is not positive definite, or 0.
template <class T>
int64_t factor_cholesky(Block<T> a);

/// Replaces `a` by L and U. Step i swaps row i with row `pivots[i]` - 1. Returns the number, from 1, of the
/// first pivot that is zero, or 0.
template <class T>
int64_t factor_lu(Block<T> a, int32_t* pivots);

/// Solves A `x` = `b`, or A' `x` = `b`. The columns of `x` are contiguous, and it may be `b` itself.
template <class T>
void solve_lu(Block<T> lu, const int32_t* pivots, bool transposed, Block<T> b, Block<T> x);

}  // namespace cpu
MINIC10_END_NAMESPACE
