// LU and triangular solves for up to four rows, as in stacks of poses and Jacobians. With the size known to
// the compiler they take less time than finding and calling a SIMD kernel.
#pragma once

#include <cmath>
#include <utility>

#include "cpu/Block.h"

MINIC10_BEGIN_NAMESPACE
namespace cpu {

inline constexpr int64_t kMostTinyRows = 4;

/// Calls `work.operator()<Size>()`.
template <class Work>
auto with_tiny_size(int64_t size, const Work& work) {
  switch (size) {
    case 1: return work.template operator()<1>();
    case 2: return work.template operator()<2>();
    case 3: return work.template operator()<3>();
    default: return work.template operator()<kMostTinyRows>();
  }
}

/// As `factor_lu`, for a square matrix, and rounded as it rounds other small ones.
template <int Size, class T>
int64_t factor_tiny_lu(Block<T> a, int32_t* pivots) {
  int64_t first_zero = 0;
#pragma GCC unroll 4
  for (int j = 0; j < Size; ++j) {
    int best = j;
    T largest = std::abs(a(j, j));
    for (int i = j + 1; i < Size; ++i) {
      const T magnitude = std::abs(a(i, j));
      best += int(magnitude > largest) * (i - best);  // a branch here could not be foreseen
      largest = std::max(largest, magnitude);
    }
    pivots[j] = best + 1;
    for (int k = 0; k < Size; ++k) std::swap(a(j, k), a(best, k));

    const T pivot = a(j, j), reciprocal = 1 / pivot;
    if (pivot == 0 && first_zero == 0) first_zero = j + 1;
    for (int i = j + 1; i < Size; ++i) {
      if (std::isnormal(pivot))
        a(i, j) *= reciprocal;
      else if (pivot != 0)
        a(i, j) /= pivot;
      for (int k = j + 1; k < Size; ++k) a(i, k) -= a(i, j) * a(j, k);
    }
  }
  return first_zero;
}

template <int Size, class T>
void solve_tiny_triangle(Block<T> a, Triangle triangle, T (&x)[Size]) {
  const auto solve_row = [&](int i, int first_known, int end_known) {
    for (int k = first_known; k < end_known; ++k) x[i] -= a(i, k) * x[k];
    if (!triangle.has_unit_diagonal) x[i] /= a(i, i);
  };
  if (triangle.upper) {
#pragma GCC unroll 4
    for (int i = Size - 1; i >= 0; --i) solve_row(i, i + 1, Size);
  } else {
#pragma GCC unroll 4
    for (int i = 0; i < Size; ++i) solve_row(i, 0, i);
  }
}

}  // namespace cpu
MINIC10_END_NAMESPACE
