// The two 16-bit floating-point types. They store 16 bits and compute in float.
#pragma once

#include <minic10/util/Macros.h>

#include <cstdint>
#include <cstring>
#include <limits>
#include <ostream>
#include <type_traits>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

MINIC10_BEGIN_NAMESPACE
namespace detail {

template <class To, class From>
MINIC10_HOST_DEVICE inline To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

/// IEEE 754 binary16. Rounds to nearest, ties to even.
struct HalfFormat {
  static constexpr int kDigits = 11, kMaxExponent = 16;
  static constexpr uint32_t kRebias = uint32_t{127 - 15} << 23;

#ifdef __CUDACC__
  using Native = __half;
  static constexpr bool kBecomesNativeImplicitly = true;
#endif

#ifdef __CUDA_ARCH__
  __host__ __device__ static float decode(uint16_t bits) { return __half2float(__ushort_as_half(bits)); }
  __host__ __device__ static uint16_t encode(float value) { return __half_as_ushort(__float2half(value)); }
#else
  MINIC10_HOST_DEVICE static float decode(uint16_t bits) {
    const uint32_t magnitude = bits & 0x7fffU, sign = uint32_t{bits & 0x8000U} << 16;
    const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 2 * kRebias : kRebias);
    const auto subnormal = bit_cast<uint32_t>(float(int32_t(magnitude)) * 0x1p-24F);
    return bit_cast<float>(sign | (magnitude < 0x400 ? subnormal : normal));
  }
  MINIC10_HOST_DEVICE static uint16_t encode(float value) {
    const uint32_t bits = bit_cast<uint32_t>(value), magnitude = bits & 0x7fffffffU;
    // Floats next to 0.5 are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
    const uint32_t subnormal = bit_cast<uint32_t>(bit_cast<float>(magnitude) + 0.5F) - 0x3f000000U;
    const uint32_t normal = (magnitude - kRebias + 0xfff + ((magnitude >> 13) & 1)) >> 13;
    const uint32_t too_large = magnitude > 0x7f800000U ? 0x7e00 : 0x7c00;
    const uint32_t result = magnitude < 0x38800000U   ? subnormal
                            : magnitude < 0x47800000U ? normal
                                                      : too_large;
    return uint16_t(result | ((bits >> 16) & 0x8000));
  }
#endif
};

/// The upper half of a float.
struct BFloat16Format {
  static constexpr int kDigits = 8, kMaxExponent = 128;

#ifdef __CUDACC__
  using Native = __nv_bfloat16;
  static constexpr bool kBecomesNativeImplicitly = false;
#endif

  MINIC10_HOST_DEVICE static float decode(uint16_t bits) { return bit_cast<float>(uint32_t{bits} << 16); }
  MINIC10_HOST_DEVICE static uint16_t encode(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    return __bfloat16_as_ushort(__float2bfloat16(value));
#else
    const auto bits = bit_cast<uint32_t>(value);
    if ((bits & 0x7fffffffU) > 0x7f800000U) return 0x7fc0;
    return uint16_t((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
#endif
  }
};

/// The type of a narrow float mixed with a T: the narrow one for an integer, and else T.
template <class Narrow, class T>
using Mixed = std::enable_if_t<std::is_arithmetic_v<T>, std::conditional_t<std::is_integral_v<T>, Narrow, T>>;

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and operators.
#define MINIC10_NARROW_OPERATOR(Narrow, op, assign)                                                  \
  MINIC10_HOST_DEVICE friend Narrow operator op(Narrow a, Narrow b) { return float(a) op float(b); } \
  template <class T>                                                                                 \
  MINIC10_HOST_DEVICE friend detail::Mixed<Narrow, T> operator op(Narrow a, T b) {                   \
    return float(a) op std::common_type_t<T, float>(detail::Mixed<Narrow, T>(b));                    \
  }                                                                                                  \
  template <class T>                                                                                 \
  MINIC10_HOST_DEVICE friend detail::Mixed<Narrow, T> operator op(T a, Narrow b) {                   \
    return std::common_type_t<T, float>(detail::Mixed<Narrow, T>(a)) op float(b);                    \
  }                                                                                                  \
  MINIC10_HOST_DEVICE friend Narrow& operator assign(Narrow& a, Narrow b) { return a = a op b; }     \
  MINIC10_HOST_DEVICE friend float& operator assign(float& a, Narrow b) { return a assign float(b); }
#define MINIC10_NARROW_ARITHMETIC(Narrow) \
  MINIC10_NARROW_OPERATOR(Narrow, +, +=)  \
  MINIC10_NARROW_OPERATOR(Narrow, -, -=)  \
  MINIC10_NARROW_OPERATOR(Narrow, *, *=)  \
  MINIC10_NARROW_OPERATOR(Narrow, /, /=)
// NOLINTEND(bugprone-macro-parentheses)

template <class Format>
struct alignas(2) Float16 {
  struct from_bits_t {};
  MINIC10_HOST_DEVICE static constexpr from_bits_t from_bits() { return {}; }

  uint16_t x;

  Float16() = default;
  MINIC10_HOST_DEVICE constexpr Float16(uint16_t bits, from_bits_t) : x(bits) {}
  MINIC10_HOST_DEVICE Float16(float value) : x(Format::encode(value)) {}
  MINIC10_HOST_DEVICE operator float() const { return Format::decode(x); }

  MINIC10_HOST_DEVICE friend Float16 operator-(Float16 a) {
    return Float16(uint16_t(a.x ^ 0x8000), from_bits());
  }
  MINIC10_NARROW_ARITHMETIC(Float16)

#ifdef __CUDACC__
  // Device code chooses overloads by which of these conversions are implicit, so they are as in libtorch.
  using Native = typename Format::Native;
  struct Unused;
  using Implicit = std::conditional_t<Format::kBecomesNativeImplicitly, Native, Unused>;
  using Explicit = std::conditional_t<Format::kBecomesNativeImplicitly, Unused, Native>;

  __host__ __device__ Float16(const Native& value) : x(detail::bit_cast<uint16_t>(value)) {}
  __host__ __device__ operator Implicit() const { return detail::bit_cast<Native>(x); }
  __host__ __device__ explicit operator Explicit() const { return detail::bit_cast<Native>(x); }
#endif
};

#ifdef __CUDACC__
template <class Format>
__device__ Float16<Format> __ldg(const Float16<Format>* address) {
  return {::__ldg(&address->x), Float16<Format>::from_bits()};
}
#endif

template <class Format>
std::ostream& operator<<(std::ostream& stream, Float16<Format> value) {
  return stream << float(value);
}

using Half = Float16<detail::HalfFormat>;
using BFloat16 = Float16<detail::BFloat16Format>;

MINIC10_END_NAMESPACE

template <class Format>
class std::numeric_limits<minic10::Float16<Format>> {
  using T = minic10::Float16<Format>;
  static constexpr int kOne = 1 << (Format::kDigits - 1), kInfinity = 0x8000 - kOne;
  MINIC10_HOST_DEVICE static constexpr T bits(int value) { return T(uint16_t(value), T::from_bits()); }

 public:
  static constexpr bool is_specialized = true, is_signed = true, is_integer = false, is_exact = false,
                        has_infinity = true, has_quiet_NaN = true, is_bounded = true;
  static constexpr int radix = 2, digits = Format::kDigits, digits10 = (digits - 1) * 3 / 10,
                       max_exponent = Format::kMaxExponent, min_exponent = 3 - max_exponent;
  MINIC10_HOST_DEVICE static constexpr T min() { return bits(kOne); }
  MINIC10_HOST_DEVICE static constexpr T max() { return bits(kInfinity - 1); }
  MINIC10_HOST_DEVICE static constexpr T lowest() { return bits(0x8000 | (kInfinity - 1)); }
  MINIC10_HOST_DEVICE static constexpr T epsilon() { return bits((max_exponent - digits) * kOne); }
  MINIC10_HOST_DEVICE static constexpr T infinity() { return bits(kInfinity); }
  MINIC10_HOST_DEVICE static constexpr T quiet_NaN() { return bits(kInfinity | kOne / 2); }
  MINIC10_HOST_DEVICE static constexpr T denorm_min() { return bits(1); }
};
