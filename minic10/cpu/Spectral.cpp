#include "cpu/Spectral.h"

#include <algorithm>
#include <cmath>

#include "cpu/Bands.h"
#include "cpu/Reflectors.h"

MINIC10_BEGIN_NAMESPACE
namespace cpu {
namespace {

/// Divides by a power of two, which is exact, so that no square overflows or vanishes. Returns that power.
template <class T>
double normalise(Block<T> a) {
  T largest = 0;
  for (int64_t j = 0; j < a.columns; ++j)
    for (const T* element = a.at(0, j); element != a.at(a.rows, j); ++element)
      largest = std::max(largest, std::abs(*element));
  if (largest == 0) return 1;
  const T scale = std::ldexp(T(1), std::ilogb(largest));
  for (int64_t j = 0; j < a.columns; ++j) simd().of<T>().divide(a.at(0, j), a.rows, scale);
  return scale;
}

/// Sorts the values, and swaps the columns of the matrices along with them.
template <class T, class Before>
void sort_with_columns(std::vector<double>& values, std::initializer_list<Block<T>> matrices, Before before) {
  for (auto place = values.begin(); place != values.end(); ++place) {
    const auto chosen = std::min_element(place, values.end(), before);
    if (chosen == place) continue;
    std::iter_swap(place, chosen);
    for (const Block<T>& matrix : matrices) {
      if (matrix.rows == 0) continue;
      T* column = matrix.at(0, place - values.begin());
      std::swap_ranges(column, column + matrix.rows, matrix.at(0, chosen - values.begin()));
    }
  }
}

/// Leaves the reflectors below the subdiagonal. Reflecting both sides of A gives A - v w' - w v'.
template <class T>
Band tridiagonalise(Block<T> a, T* taus) {
  const FloatKernels<T>& kernels = simd().of<T>();
  Band band(a.rows);
  const Scratch<T> pair(a.rows, 2);
  T *v = pair.at(0, 0), *w = pair.at(0, 1);
  for (int64_t j = 0; j + 1 < a.rows; ++j) {
    const Block<T> rest = a.from(j + 1, j + 1);
    const int64_t length = rest.rows;
    const T tau = taus[j] = make_reflector(a.at(j + 1, j), length);
    band.outer[j] = a(j + 1, j);
    if (tau == 0) continue;
    std::copy_n(a.at(j + 1, j), length, v);
    v[0] = 1;
    for (int64_t i = 0; i < length; ++i) w[i] = tau * kernels.dot(rest.at(0, i), v, length);
    const T along = tau / 2 * kernels.dot(w, v, length);
    kernels.subtract_lines(w, length, v, 0, &along, 0, 1);
    for (int64_t i = 0; i < length; ++i)
      kernels.subtract_lines(rest.at(0, i), length, v, w - v, w + i, v - w, 2);
  }
  for (int64_t j = 0; j < a.rows; ++j) band.diagonal[j] = a(j, j);
  return band;
}

/// Leaves the reflectors of the columns in `a`, and those of the rows in `of_rows`.
template <class T>
Band bidiagonalise(Block<T> a, T* column_taus, Block<T> of_rows, T* row_taus) {
  const FloatKernels<T>& kernels = simd().of<T>();
  Band band(a.columns);
  std::vector<T> product(a.rows);
  for (int64_t j = 0; j < a.columns; ++j) {
    column_taus[j] = make_reflector(a.at(j, j), a.rows - j);
    band.diagonal[j] = a(j, j);
    if (j + 1 == a.columns) break;
    reflect(a.at(j, j), column_taus[j], a.from(j, j + 1));

    const Block<T> rest = a.from(j + 1, j + 1);
    T* v = of_rows.at(j, j);
    for (int64_t i = 0; i < rest.columns; ++i) v[i] = a(j, j + 1 + i);
    const T tau = row_taus[j] = make_reflector(v, rest.columns);
    band.outer[j] = std::exchange(v[0], 1);
    if (tau == 0) continue;
    std::fill_n(product.data(), rest.rows, 0);
    kernels.subtract_lines(product.data(), rest.rows, rest.data, rest.column_step, v, 1, rest.columns);
    for (int64_t i = 0; i < rest.columns; ++i) {
      const T weight = -tau * v[i];
      kernels.subtract_lines(rest.at(0, i), rest.rows, product.data(), 0, &weight, 0, 1);
    }
  }
  return band;
}

}  // namespace

template <class T>
bool decompose_symmetric(Block<T> a, T* values, Block<T> vectors) {
  for (int64_t j = 1; j < a.columns; ++j)
    for (int64_t i = 0; i < j; ++i) a(i, j) = a(j, i);
  const double scale = normalise(a);
  std::vector<T> taus(a.rows);
  Band band = tridiagonalise(a, taus.data());
  if (!vectors.empty()) {
    set_identity(vectors);
    apply_reflectors(a.from(1, 0), taus.data(), Product::QOfIdentity, vectors.from(1, 1));
  }
  if (!diagonalise_symmetric(band, vectors)) return false;
  sort_with_columns(band.diagonal, {vectors}, std::less());
  for (int64_t i = 0; i < a.rows; ++i) values[i] = T(band.diagonal[i] * scale);
  return true;
}

template <class T>
bool decompose_singular(Block<T> a, T* values, Block<T> u, Block<T> v) {
  const int64_t size = a.columns;
  const double scale = normalise(a);
  std::vector<T> column_taus(size), row_taus(size);
  const Scratch<T> of_rows(size - 1, size - 1);
  Band band = bidiagonalise<T>(a, column_taus.data(), of_rows, row_taus.data());
  if (!v.empty()) {
    set_identity(u);
    set_identity(v);
    apply_reflectors<T>(of_rows, row_taus.data(), Product::QOfIdentity, v.from(1, 1));
  }
  // The rotations touch only the leading square of u, so its reflections come after them.
  const Block<T> square = u.top(v.rows);
  if (!diagonalise_bidiagonal(band, square, v)) return false;
  for (int64_t j = 0; j < size; ++j) {
    if (std::signbit(band.diagonal[j]) && !v.empty()) simd().of<T>().divide(v.at(0, j), v.rows, -1);
    band.diagonal[j] = std::abs(band.diagonal[j]);
  }
  sort_with_columns(band.diagonal, {square, v}, std::greater());
  for (int64_t i = 0; i < size; ++i) values[i] = T(band.diagonal[i] * scale);
  if (!v.empty()) apply_reflectors(a, column_taus.data(), Product::Q, u);
  return true;
}

template bool decompose_symmetric(Block<float>, float*, Block<float>);
template bool decompose_symmetric(Block<double>, double*, Block<double>);
template bool decompose_singular(Block<float>, float*, Block<float>, Block<float>);
template bool decompose_singular(Block<double>, double*, Block<double>, Block<double>);

}  // namespace cpu
MINIC10_END_NAMESPACE
