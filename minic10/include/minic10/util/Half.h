// The two 16-bit floating-point types. They store 16 bits and compute in float.
#pragma once

#include <minic10/util/Macros.h>

#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

MINIC10_BEGIN_NAMESPACE
namespace detail {

template <class To, class From>
inline To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

/// IEEE 754 binary16. Rounds to nearest, ties to even.
struct HalfFormat {
  static constexpr int kDigits = 11, kMaxExponent = 16;
  static constexpr uint32_t kRebias = uint32_t{127 - 15} << 23;

  static float decode(uint16_t bits) {
    const uint32_t magnitude = bits & 0x7fffU, sign = uint32_t{bits & 0x8000U} << 16;
    const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 2 * kRebias : kRebias);
    const auto subnormal = bit_cast<uint32_t>(float(int32_t(magnitude)) * 0x1p-24F);
    return bit_cast<float>(sign | (magnitude < 0x400 ? subnormal : normal));
  }
  static uint16_t encode(float value) {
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
};

/// The upper half of a float.
struct BFloat16Format {
  static constexpr int kDigits = 8, kMaxExponent = 128;

  static float decode(uint16_t bits) { return bit_cast<float>(uint32_t{bits} << 16); }
  static uint16_t encode(float value) {
    const auto bits = bit_cast<uint32_t>(value);
    if ((bits & 0x7fffffffU) > 0x7f800000U) return 0x7fc0;
    return uint16_t((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
  }
};

}  // namespace detail

// Mixed with an integer the result keeps 16 bits; mixed with float or double it takes that type.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define MINIC10_FLOAT16_OPERATOR(op, assign)                                        \
  friend Float16 operator op(Float16 a, Float16 b) { return float(a) op float(b); } \
  template <class T>                                                                \
  friend Mixed<T> operator op(Float16 a, T b) {                                     \
    return float(a) op Wide<T>(Mixed<T>(b));                                        \
  }                                                                                 \
  template <class T>                                                                \
  friend Mixed<T> operator op(T a, Float16 b) {                                     \
    return Wide<T>(Mixed<T>(a)) op float(b);                                        \
  }                                                                                 \
  friend Float16& operator assign(Float16& a, Float16 b) { return a = a op b; }
// NOLINTEND(bugprone-macro-parentheses)

template <class Format>
struct alignas(2) Float16 {
 private:
  template <class T>
  using Mixed =
      std::enable_if_t<std::is_arithmetic_v<T>, std::conditional_t<std::is_integral_v<T>, Float16, T>>;
  template <class T>
  using Wide = std::common_type_t<T, float>;

 public:
  struct from_bits_t {};
  static constexpr from_bits_t from_bits() { return {}; }

  uint16_t x;

  Float16() = default;
  constexpr Float16(uint16_t bits, from_bits_t) : x(bits) {}
  Float16(float value) : x(Format::encode(value)) {}
  operator float() const { return Format::decode(x); }

  friend Float16 operator-(Float16 a) { return Float16(uint16_t(a.x ^ 0x8000), from_bits()); }
  MINIC10_FLOAT16_OPERATOR(+, +=)
  MINIC10_FLOAT16_OPERATOR(-, -=)
  MINIC10_FLOAT16_OPERATOR(*, *=)
  MINIC10_FLOAT16_OPERATOR(/, /=)
};
#undef MINIC10_FLOAT16_OPERATOR

using Half = Float16<detail::HalfFormat>;
using BFloat16 = Float16<detail::BFloat16Format>;

MINIC10_END_NAMESPACE

template <class Format>
class std::numeric_limits<minic10::Float16<Format>> {
  using T = minic10::Float16<Format>;
  static constexpr int kOne = 1 << (Format::kDigits - 1), kInfinity = 0x8000 - kOne;
  static constexpr T bits(int value) { return T(uint16_t(value), T::from_bits()); }

 public:
  static constexpr bool is_specialized = true, is_signed = true, is_integer = false, is_exact = false,
                        has_infinity = true, has_quiet_NaN = true, is_bounded = true;
  static constexpr int radix = 2, digits = Format::kDigits, digits10 = (digits - 1) * 3 / 10,
                       max_exponent = Format::kMaxExponent, min_exponent = 3 - max_exponent;
  static constexpr T min() { return bits(kOne); }
  static constexpr T max() { return bits(kInfinity - 1); }
  static constexpr T lowest() { return bits(0x8000 | (kInfinity - 1)); }
  static constexpr T epsilon() { return bits((max_exponent - digits) * kOne); }
  static constexpr T infinity() { return bits(kInfinity); }
  static constexpr T quiet_NaN() { return bits(kInfinity | kOne / 2); }
  static constexpr T denorm_min() { return bits(1); }
};
