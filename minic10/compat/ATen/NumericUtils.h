// Arithmetic on single numbers, for kernels that are written once for all dtypes.
#pragma once

#include <c10/core/Names.h>

MINIC10_BEGIN_NAMESPACE
namespace compat {

template <class T>
constexpr bool _isnan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

template <class T>
constexpr T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}

template <class T>
constexpr T round_up(T a, T b) {
  return ceil_div(a, b) * b;
}

}  // namespace compat
MINIC10_END_NAMESPACE
