// The types in which sums of T, and single operations on T, are computed.
#pragma once

#include <c10/core/Names.h>

MINIC10_BEGIN_NAMESPACE
namespace compat {

template <class T>
struct OpMathType {
  using type = T;
};
template <class Format>
struct OpMathType<Float16<Format>> {
  using type = float;
};
template <class Format>
struct OpMathType<Float8<Format>> {
  using type = float;
};
template <class T>
using opmath_type = typename OpMathType<T>::type;

template <class T, bool IsCuda>
using acc_type = std::conditional_t<
    std::is_integral_v<T> && !std::is_same_v<T, bool>, int64_t,
    std::conditional_t<std::is_same_v<T, float> && !IsCuda, double,
                       std::conditional_t<std::is_same_v<T, c10::complex<float>> && !IsCuda,
                                          c10::complex<double>, opmath_type<T>>>>;

template <class T, DeviceType Type>
using acc_type_device = acc_type<T, Type == kCUDA>;

constexpr ScalarType toOpMathType(ScalarType type) { return isReducedFloatingType(type) ? kFloat : type; }

constexpr ScalarType toAccumulateType(ScalarType type, bool is_cuda) {
  if (isIntegralType(type)) return kLong;
  if (type == kFloat && !is_cuda) return kDouble;
  if (type == kComplexFloat && !is_cuda) return kComplexDouble;
  return toOpMathType(type);
}

}  // namespace compat
MINIC10_END_NAMESPACE
