// Arithmetic on single numbers, for kernels that are written once for all dtypes.
#pragma once

#include <c10/core/Names.h>

MINIC10_BEGIN_NAMESPACE
namespace compat {

template <class T>
MINIC10_HOST_DEVICE constexpr bool _isnan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}
template <class Format>
MINIC10_HOST_DEVICE bool _isnan(Float16<Format> value) {
  return _isnan(float(value));
}

template <class T>
MINIC10_HOST_DEVICE constexpr T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}

template <class T>
MINIC10_HOST_DEVICE constexpr T round_up(T a, T b) {
  return ceil_div(a, b) * b;
}

}  // namespace compat
MINIC10_END_NAMESPACE
