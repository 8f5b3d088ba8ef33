#include "cpu/Reflectors.h"

#include <limits>

#include "cpu/Types.h"

MINIC10_BEGIN_NAMESPACE
namespace cpu {
namespace {

constexpr int64_t kReflectorsAtOnce = 48, kFewReflectors = 16;

template <class T>
T length_of(const T* x, int64_t count) {
  using Limits = std::numeric_limits<T>;
  const T squares = simd().of<T>().dot(x, x, count);
  if (squares > Limits::min() / Limits::epsilon() && squares < Limits::max()) return std::sqrt(squares);
  // The squares have left the range of T.
  T length = 0;
  for (int64_t i = 0; i < count; ++i) length = std::hypot(length, x[i]);
  return length;
}

/// Several reflections together are I - V F V', with an upper triangular F, and so take three matrix
/// products.
template <class T>
void apply_together(Block<T> reflectors, const T* taus, bool transposed, Block<T> c) {
  const int64_t count = reflectors.columns;
  if (c.columns < kFewReflectors || c.rows < 2 * kFewReflectors) {
    for (int64_t step = 0; step < count; ++step) {
      const int64_t j = transposed ? step : count - 1 - step;
      reflect(reflectors.at(j, j), taus[j], c.from(j, 0));
    }
    return;
  }
  const Scratch<T> v(reflectors.rows, count), overlaps(count, count), factor(count, count);
  assign<T>(v, reflectors);
  set_identity(factor);
  clear_above_diagonal(v);
  for (int64_t j = 0; j < count; ++j) v(j, j) = 1;
  multiply<T>(overlaps, Update::Assign, v.t(), v);
  for (int64_t j = 0; j < count; ++j) {
    for (int64_t i = 0; i < j; ++i) overlaps(i, j) *= taus[j];
    simd().of<T>().subtract_lines(factor.at(0, j), j, factor.data, count, overlaps.at(0, j), 1, j);
    factor(j, j) = taus[j];
  }

  const Scratch<T> projected(count, c.columns), weights(count, c.columns);
  multiply<T>(projected, Update::Assign, v.t(), c);
  multiply<T>(weights, Update::Assign, transposed ? factor.t() : Block<T>(factor), projected);
  multiply<T>(c, Update::Subtract, v, weights);
}

template <class T>
void factor_in_panels(Block<T> a, T* taus, int64_t width) {
  const int64_t count = std::min(a.rows, a.columns);
  for (int64_t j = 0; j < count; j += width) {
    const Block<T> panel = a.from(j, j).left(std::min(width, count - j));
    if (width == 1)
      taus[j] = make_reflector(panel.data, panel.rows);
    else
      factor_in_panels(panel, taus + j, width == kFewReflectors ? 1 : kFewReflectors);

    const Block<T> rest = a.from(j, j + panel.columns);
    if (width == 1)
      reflect(panel.data, taus[j], rest);
    else
      apply_together(panel, taus + j, true, rest);
  }
}

}  // namespace

template <class T>
T make_reflector(T* x, int64_t length) {
  const T rest = length_of(x + 1, length - 1), first = x[0];
  if (rest == 0) return 0;
  // Numbers so small that they have lost digits would give a reflection that is not orthogonal.
  constexpr T kTiny = std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();
  if (rest < kTiny && std::abs(first) < kTiny) {
    simd().of<T>().divide(x, length, kTiny);
    const T tau = make_reflector(x, length);
    x[0] *= kTiny;
    return tau;
  }
  x[0] = -std::copysign(std::hypot(first, rest), first);
  simd().of<T>().divide(x + 1, length - 1, first - x[0]);
  return (x[0] - first) / x[0];
}

template <class T>
void reflect(const T* x, T tau, Block<T> c) {
  if (tau == 0) return;
  const FloatKernels<T>& kernels = simd().of<T>();
  for (int64_t j = 0; j < c.columns; ++j) {
    T* column = c.at(0, j);
    const T weight = tau * (column[0] + kernels.dot(x + 1, column + 1, c.rows - 1));
    column[0] -= weight;
    kernels.subtract_lines(column + 1, c.rows - 1, x + 1, 0, &weight, 0, 1);
  }
}

template <class T>
void factor_qr(Block<T> a, T* taus) {
  factor_in_panels(a, taus, kReflectorsAtOnce);
}

template <class T>
void apply_reflectors(Block<T> reflectors, const T* taus, Product product, Block<T> c) {
  const int64_t count = std::min(reflectors.rows, reflectors.columns),
                panels = divup(count, kReflectorsAtOnce);
  const bool transposed = product == Product::QTransposed;
  for (int64_t step = 0; step < panels; ++step) {
    const int64_t j = (transposed ? step : panels - 1 - step) * kReflectorsAtOnce;
    // The columns of the identity before j are still zero from row j on.
    apply_together(reflectors.from(j, j).left(std::min(kReflectorsAtOnce, count - j)), taus + j, transposed,
                   c.from(j, product == Product::QOfIdentity ? j : 0));
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define MINIC10_INSTANTIATE(T)                  \
  template T make_reflector(T*, int64_t);       \
  template void reflect(const T*, T, Block<T>); \
  template void factor_qr(Block<T>, T*);        \
  template void apply_reflectors(Block<T>, const T*, Product, Block<T>);
MINIC10_INSTANTIATE(float)
MINIC10_INSTANTIATE(double)
// NOLINTEND(bugprone-macro-parentheses)
#undef MINIC10_INSTANTIATE

}  // namespace cpu
MINIC10_END_NAMESPACE
