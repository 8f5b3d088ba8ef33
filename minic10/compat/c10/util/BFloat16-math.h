// With this header, std::exp of a 16-bit float has that type, and not float.
#pragma once

#include <c10/core/Names.h>

#include <cmath>

MINIC10_BEGIN_NAMESPACE
namespace narrow_math {

// clang-format off
#define MINIC10_FOR_EACH_NARROW_FUNCTION(X) \
  X(acos) X(asin) X(atan) X(atanh) X(erf) X(erfc) X(exp) X(expm1) X(log) \
  X(log10) X(log1p) X(log2) X(ceil) X(cos) X(floor) X(nearbyint) X(sin) X(tan) \
  X(sinh) X(cosh) X(tanh) X(trunc) X(lgamma) X(sqrt) X(abs)
// clang-format on
#define MINIC10_THROUGH_FLOAT(name)                             \
  template <class Format>                                       \
  MINIC10_HOST_DEVICE Float16<Format> name(Float16<Format> x) { \
    return std::name(float(x));                                 \
  }
MINIC10_FOR_EACH_NARROW_FUNCTION(MINIC10_THROUGH_FLOAT)
#undef MINIC10_THROUGH_FLOAT

template <class Format>
MINIC10_HOST_DEVICE Float16<Format> rsqrt(Float16<Format> x) {
  return float(1.0 / std::sqrt(float(x)));
}
template <class Format>
MINIC10_HOST_DEVICE Float16<Format> pow(Float16<Format> base, double exponent) {
  return float(std::pow(double(float(base)), exponent));
}
template <class Format>
MINIC10_HOST_DEVICE Float16<Format> pow(Float16<Format> base, Float16<Format> exponent) {
  return std::pow(float(base), float(exponent));
}
template <class Format>
MINIC10_HOST_DEVICE Float16<Format> fmod(Float16<Format> x, Float16<Format> divisor) {
  return std::fmod(float(x), float(divisor));
}

}  // namespace narrow_math
MINIC10_END_NAMESPACE

namespace std {  // NOLINT(cert-dcl58-cpp)
#define MINIC10_EXPORT_TO_STD(name) using minic10::narrow_math::name;
MINIC10_FOR_EACH_NARROW_FUNCTION(MINIC10_EXPORT_TO_STD)
#undef MINIC10_EXPORT_TO_STD
using minic10::narrow_math::fmod, minic10::narrow_math::pow, minic10::narrow_math::rsqrt;
}  // namespace std
