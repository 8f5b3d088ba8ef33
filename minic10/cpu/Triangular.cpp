#include "cpu/Triangular.h"

#include <minic10/util/InlineVector.h>

#include <numeric>

#include "cpu/TinyMatrices.h"
#include "cpu/Types.h"

MINIC10_BEGIN_NAMESPACE
namespace cpu {
namespace {

constexpr int64_t kSmallTriangle = 32, kNarrowPanel = 16;

/// About half, in whole multiples of `unit`.
int64_t first_half(int64_t size, int64_t unit) { return divup(size, 2 * unit) * unit; }

enum class Swaps { Forward, Backward };

template <class T>
void swap_rows(Block<T> b, const int32_t* pivots, int64_t count, Swaps order = Swaps::Forward) {
  // A matrix with a strong diagonal swaps few rows, or none.
  InlineVector<int32_t, 64> moved;
  for (int64_t step = 0; step < count; ++step) {
    const int64_t i = order == Swaps::Forward ? step : count - 1 - step;
    if (pivots[i] - 1 != i) moved.push_back(int32_t(i));
  }
  for (int64_t j = 0; j < b.columns; ++j) {
    T* column = b.at(0, j);
    for (const int32_t i : moved) std::swap(column[i], column[pivots[i] - 1]);
  }
}

/// See TriangularSystem. If there are pivots, the columns of `x` are contiguous.
template <class T>
struct Equations {
  Block<T> a;
  ArrayRef<Triangle> triangles;
  ArrayRef<int32_t> pivots;
  Block<T> b, x;

  void start_from_b() const {
    if (x.data != b.data) assign(x, b);
    swap_rows(x, pivots.data(), pivots.size());
  }
};

/// Packing does not pay when each element is used once.
template <class T>
void solve_for_vector(Block<T> a, Triangle triangle, T* x) {
  const FloatKernels<T>& kernels = simd().of<T>();
  for (int64_t done = 0; done < a.rows; ++done) {
    const int64_t i = triangle.upper ? a.rows - 1 - done : done;
    const int64_t first_known = triangle.upper ? i + 1 : 0, first_open = triangle.upper ? 0 : i + 1;
    if (a.row_step != 1) x[i] -= kernels.dot(a.at(i, first_known), x + first_known, done);
    if (!triangle.has_unit_diagonal) x[i] /= a(i, i);
    if (a.row_step == 1)
      kernels.subtract_lines(x + first_open, a.rows - 1 - done, a.at(first_open, i), 0, x + i, 0, 1);
  }
}

template <int Size, class T>
void solve_tiny(const Equations<T>& equations) {
  int order[Size];
  std::iota(order, order + Size, 0);
  for (size_t i = 0; i < equations.pivots.size(); ++i) std::swap(order[i], order[equations.pivots[i] - 1]);
  for (int64_t j = 0; j < equations.x.columns; ++j) {
    T column[Size];
    for (int i = 0; i < Size; ++i) column[i] = equations.b(order[i], j);
    for (const Triangle& triangle : equations.triangles) solve_tiny_triangle(equations.a, triangle, column);
    for (int i = 0; i < Size; ++i) equations.x(i, j) = column[i];
  }
}

template <class T>
void solve_by_halves(const Equations<T>& equations) {
  const auto& [a, triangles, pivots, b, x] = equations;
  constexpr int64_t kLargestAtOnce = 2048 / sizeof(T);
  if (a.rows <= kLargestAtOnce)
    return simd().of<T>().substitute(
        {a.matrix(), triangles, pivots, b.matrix(), x.data, x.row_step, x.column_step, x.rows, x.columns});
  equations.start_from_b();
  const int64_t half = first_half(a.rows, kSmallTriangle);
  const Block<T> leading = a.part(0, 0, half, half), trailing = a.from(half, half), top = x.top(half),
                 bottom = x.from(half, 0);
  for (const Triangle& triangle : triangles) {
    if (triangle.upper) {
      solve_by_halves<T>({trailing, triangle, {}, bottom, bottom});
      multiply(top, Update::Subtract, a.from(0, half).top(half), bottom);
      solve_by_halves<T>({leading, triangle, {}, top, top});
    } else {
      solve_by_halves<T>({leading, triangle, {}, top, top});
      multiply(bottom, Update::Subtract, a.from(half, 0).left(half), top);
      solve_by_halves<T>({trailing, triangle, {}, bottom, bottom});
    }
  }
}

template <class T>
void solve(const Equations<T>& equations) {
  const Block<T> a = equations.a, x = equations.x;
  if (x.empty()) return;
  if (x.rows <= kMostTinyRows && x.columns <= 2 * kMostTinyRows)
    return with_tiny_size(x.rows, [&]<int Size>() { solve_tiny<Size>(equations); });
  if (x.columns == 1 && x.row_step == 1) {
    equations.start_from_b();
    for (const Triangle& triangle : equations.triangles) solve_for_vector(a, triangle, x.data);
    return;
  }
  constexpr int64_t kBand = 32;  // whole strips at every SIMD level
  parallel_for(0, divup(x.columns, kBand), grain_for(kBand * a.rows * a.rows / 64),
               [&](int64_t first, int64_t last) {
                 Equations<T> part = equations;
                 for (Block<T>* side : {&part.b, &part.x})
                   *side = side->left(std::min(last * kBand, x.columns)).from(0, first * kBand);
                 solve_by_halves(part);
               });
}

/// c -= a a', at least in the lower half.
template <class T>
void subtract_square(Block<T> c, Block<T> a) {
  constexpr int64_t kWhole = 48;
  if (c.rows <= 2 * kWhole) return multiply(c, Update::Subtract, a, a.t());
  const int64_t half = first_half(c.rows, kWhole);
  subtract_square(c.part(0, 0, half, half), a.top(half));
  multiply(c.from(half, 0).left(half), Update::Subtract, a.from(half, 0), a.top(half).t());
  subtract_square(c.from(half, half), a.from(half, 0));
}

/// Column j of a small matrix, from the diagonal down, rounded as LAPACK rounds it: no fused products, and
/// then a reciprocal. A singular matrix of small integers then ends in an exact zero nearly wherever it does
/// in libtorch.
template <class T>
void update_as_lapack(Block<T> a, int64_t j) {
  for (int64_t k = 0; k < j; ++k)
    for (int64_t i = j; i < a.rows; ++i) a(i, j) -= a(i, k) * a(k, j);
}

template <class T>
void scale_as_lapack(Block<T> a, int64_t j) {
  const T reciprocal = 1 / a(j, j);
  for (int64_t i = j + 1; i < a.rows; ++i) a(i, j) *= reciprocal;
}

/// Brings each column up to date just before it is needed.
template <class T>
int64_t factor_panel(Block<T> a, int32_t* pivots) {
  const FloatKernels<T>& kernels = simd().of<T>();
  const bool is_small = a.rows <= kNarrowPanel;
  int64_t first_zero = 0;
  for (int64_t j = 0; j < a.columns; ++j) {
    for (int64_t i = 1; i < j; ++i)
      for (int64_t k = 0; k < i; ++k) a(i, j) -= a(i, k) * a(k, j);
    if (is_small)
      update_as_lapack(a, j);
    else
      kernels.subtract_lines(a.at(j, j), a.rows - j, a.at(j, 0), a.column_step, a.at(0, j), 1, j);

    const int64_t best = j + kernels.find_pivot(a.at(j, j), a.rows - j);
    pivots[j] = int32_t(best + 1);
    for (int64_t k = 0; k < a.columns; ++k) std::swap(a(j, k), a(best, k));
    if (is_small && std::isnormal(a(j, j)))
      scale_as_lapack(a, j);
    else if (a(j, j) != 0)
      kernels.divide(a.at(j + 1, j), a.rows - j - 1, a(j, j));
    else if (first_zero == 0)
      first_zero = j + 1;
  }
  return first_zero;
}

}  // namespace

template <class T>
void solve_triangular(Block<T> a, Triangle triangle, Block<T> b) {
  solve<T>({a, triangle, {}, b, b});
}

template <class T>
int64_t factor_cholesky(Block<T> a) {
  if (a.rows <= kSmallTriangle) {
    const FloatKernels<T>& kernels = simd().of<T>();
    for (int64_t j = 0; j < a.rows; ++j) {
      kernels.subtract_lines(a.at(j, j), a.rows - j, a.at(j, 0), a.column_step, a.at(j, 0), a.column_step, j);
      if (!(a(j, j) > 0)) return j + 1;
      a(j, j) = std::sqrt(a(j, j));
      kernels.divide(a.at(j + 1, j), a.rows - j - 1, a(j, j));
    }
    return 0;
  }
  const int64_t half = first_half(a.rows, kSmallTriangle);
  const Block<T> leading = a.part(0, 0, half, half), below = a.from(half, 0).left(half);
  if (const int64_t minor = factor_cholesky(leading)) return minor;
  solve_triangular(leading, {.upper = false}, below.t());
  subtract_square(a.from(half, half), below);
  const int64_t minor = factor_cholesky(a.from(half, half));
  return minor == 0 ? 0 : half + minor;
}

template <class T>
int64_t factor_lu(Block<T> a, int32_t* pivots) {
  if (a.empty()) return 0;
  if (a.rows == a.columns && a.rows <= kMostTinyRows)
    return with_tiny_size(a.rows, [&]<int Size>() { return factor_tiny_lu<Size>(a, pivots); });
  if (a.columns <= std::min(kNarrowPanel, a.rows)) return factor_panel(a, pivots);
  // Of a wide matrix, the first half is the leading square.
  const int64_t half = a.rows < a.columns ? a.rows : first_half(a.columns, kNarrowPanel);
  const int64_t first_zero = factor_lu(a.left(half), pivots);
  const Block<T> beside = a.from(0, half).top(half), below = a.from(half, 0).left(half),
                 rest = a.from(half, half);
  swap_rows(a.from(0, half), pivots, half);
  solve_triangular(a.part(0, 0, half, half), {.upper = false, .has_unit_diagonal = true}, beside);
  multiply(rest, Update::Subtract, below, beside);

  const int64_t later_zero = factor_lu(rest, pivots + half), later_steps = std::min(rest.rows, rest.columns);
  swap_rows(below, pivots + half, later_steps);
  for (int64_t i = 0; i < later_steps; ++i) pivots[half + i] += int32_t(half);
  return first_zero == 0 && later_zero != 0 ? half + later_zero : first_zero;
}

template <class T>
void solve_lu(Block<T> lu, const int32_t* pivots, bool transposed, Block<T> b, Block<T> x) {
  if (transposed) {
    solve<T>({lu.t(), {{.upper = false}, {.upper = true, .has_unit_diagonal = true}}, {}, b, x});
    swap_rows(x, pivots, lu.rows, Swaps::Backward);
  } else {
    solve<T>({lu,
              {{.upper = false, .has_unit_diagonal = true}, {.upper = true}},
              {pivots, size_t(lu.rows)},
              b,
              x});
  }
}

#define MINIC10_INSTANTIATE(T)                                  \
  template void solve_triangular(Block<T>, Triangle, Block<T>); \
  template int64_t factor_cholesky(Block<T>);                   \
  template int64_t factor_lu(Block<T>, int32_t*);               \
  template void solve_lu(Block<T>, const int32_t*, bool, Block<T>, Block<T>);
MINIC10_INSTANTIATE(float)
MINIC10_INSTANTIATE(double)
#undef MINIC10_INSTANTIATE

}  // namespace cpu
MINIC10_END_NAMESPACE
