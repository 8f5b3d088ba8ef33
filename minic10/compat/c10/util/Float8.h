// The 8-bit floating-point types, for kernels that an extension writes itself. They compute in float.
#pragma once

#include <minic10/core/ScalarType.h>

MINIC10_BEGIN_NAMESPACE
namespace detail {

/// What a format does with the codes that IEEE 754 would give to infinities and NaNs.
enum class Float8Kind : uint8_t {
  Ieee,
  Finite,       // only the last code is NaN, and a number that is too large saturates
  UnsignedZero  // NaN has the code of -0, and a number that is too large becomes NaN
};

/// Rounds to nearest, ties to even.
template <int kFractionBits, int kBias, Float8Kind kKind>
struct Float8Format {
  static constexpr int kDigits = kFractionBits + 1, kDropped = 23 - kFractionBits;
  static constexpr uint32_t kRebias = uint32_t{127 - kBias} << 23, kOne = kBias << kFractionBits;
  static constexpr uint32_t kLeastNormal = 1U << kFractionBits, kSign = 0x80;
  static constexpr bool kHasInfinity = kKind == Float8Kind::Ieee,
                        kHasNegativeZero = kKind != Float8Kind::UnsignedZero;
  static constexpr uint32_t kNan = kHasNegativeZero ? 0x7f : 0x80;
  static constexpr uint32_t kLargest = kHasInfinity ? 0x7f - kLeastNormal : kNan - 1;

  MINIC10_HOST_DEVICE static float decode(uint8_t bits) {
    const uint32_t magnitude = bits & 0x7fU, sign = uint32_t{bits & 0x80U} << 24;
    if (kHasInfinity && magnitude == kLargest + 1) return bit_cast<float>(sign | 0x7f800000U);
    if (magnitude > kLargest || bits == kNan) return bit_cast<float>(0x7fc00000U);
    if (magnitude >= kLeastNormal) return bit_cast<float>(sign | ((magnitude << kDropped) + kRebias));
    const auto step = bit_cast<float>(kRebias - (uint32_t{kFractionBits - 1} << 23));
    return bit_cast<float>(sign | bit_cast<uint32_t>(float(magnitude) * step));
  }

  MINIC10_HOST_DEVICE static uint8_t encode(float value) {
    const uint32_t bits = bit_cast<uint32_t>(value), magnitude = bits & 0x7fffffffU,
                   sign = (bits >> 24) & 0x80;
    if (magnitude > 0x7f800000U) return uint8_t(kNan | sign);
    uint32_t code = 0;
    if (magnitude < kRebias + (1U << 23)) {
      // Floats next to this one are as far apart as the subnormals, so the addition does the rounding.
      constexpr uint32_t kAnchor = kRebias + (uint32_t{kDropped + 1} << 23);
      code = bit_cast<uint32_t>(bit_cast<float>(magnitude) + bit_cast<float>(kAnchor)) - kAnchor;
    } else {
      code = (magnitude - kRebias + (1U << (kDropped - 1)) - 1 + ((magnitude >> kDropped) & 1)) >> kDropped;
    }
    if (code > kLargest) code = kKind == Float8Kind::Finite ? kLargest : kLargest + 1;
    if (code == 0 && !kHasNegativeZero) return 0;
    return uint8_t(code | sign);
  }
};

/// A power of two, with no sign and no zero.
struct ExponentFormat {
  static constexpr int kDigits = 1;
  static constexpr uint32_t kOne = 127, kLeastNormal = 0, kSign = 0, kNan = 0xff, kLargest = 0xfe;
  static constexpr bool kHasInfinity = false;

  MINIC10_HOST_DEVICE static float decode(uint8_t bits) {
    if (bits == kNan) return bit_cast<float>(0x7fc00000U);
    return bit_cast<float>(bits == 0 ? 1U << 22 : uint32_t{bits} << 23);
  }
  MINIC10_HOST_DEVICE static uint8_t encode(float value) {
    const uint32_t magnitude = bit_cast<uint32_t>(value) & 0x7fffffffU;
    if (magnitude >= 0x7f800000U) return kNan;
    return magnitude <= 1U << 22 ? 0 : uint8_t((magnitude + (1U << 22)) >> 23);
  }
};

}  // namespace detail

template <class Format>
struct Float8 {
  struct from_bits_t {};
  MINIC10_HOST_DEVICE static constexpr from_bits_t from_bits() { return {}; }

  uint8_t x;

  Float8() = default;
  MINIC10_HOST_DEVICE constexpr Float8(uint8_t bits, from_bits_t) : x(bits) {}
  MINIC10_HOST_DEVICE Float8(float value) : x(Format::encode(value)) {}
  MINIC10_HOST_DEVICE operator float() const { return Format::decode(x); }

  MINIC10_HOST_DEVICE bool isnan() const {
    return detail::bit_cast<uint32_t>(float(*this)) << 1 > 0xff000000U;
  }
  MINIC10_HOST_DEVICE bool isinf() const {
    return detail::bit_cast<uint32_t>(float(*this)) << 1 == 0xff000000U;
  }

  MINIC10_HOST_DEVICE friend Float8 operator-(Float8 a) { return -float(a); }
  MINIC10_NARROW_ARITHMETIC(Float8)
};

using Float8_e4m3fn = Float8<detail::Float8Format<3, 7, detail::Float8Kind::Finite>>;
using Float8_e5m2 = Float8<detail::Float8Format<2, 15, detail::Float8Kind::Ieee>>;
using Float8_e4m3fnuz = Float8<detail::Float8Format<3, 8, detail::Float8Kind::UnsignedZero>>;
using Float8_e5m2fnuz = Float8<detail::Float8Format<2, 16, detail::Float8Kind::UnsignedZero>>;
using Float8_e8m0fnu = Float8<detail::ExponentFormat>;

MINIC10_PAIR_WITH_SCALAR_TYPE(Float8_e4m3fn, Float8_e4m3fn)
MINIC10_PAIR_WITH_SCALAR_TYPE(Float8_e5m2, Float8_e5m2)
MINIC10_PAIR_WITH_SCALAR_TYPE(Float8_e4m3fnuz, Float8_e4m3fnuz)
MINIC10_PAIR_WITH_SCALAR_TYPE(Float8_e5m2fnuz, Float8_e5m2fnuz)
MINIC10_PAIR_WITH_SCALAR_TYPE(Float8_e8m0fnu, Float8_e8m0fnu)

MINIC10_END_NAMESPACE

template <class Format>
class std::numeric_limits<minic10::Float8<Format>> {
  using T = minic10::Float8<Format>;
  MINIC10_HOST_DEVICE static constexpr T bits(uint32_t value) { return T(uint8_t(value), T::from_bits()); }

 public:
  static constexpr bool is_specialized = true, is_signed = Format::kSign != 0, is_integer = false,
                        is_exact = false, has_infinity = Format::kHasInfinity, has_quiet_NaN = true,
                        is_bounded = true;
  static constexpr int radix = 2, digits = Format::kDigits;
  MINIC10_HOST_DEVICE static constexpr T min() { return bits(Format::kLeastNormal); }
  MINIC10_HOST_DEVICE static constexpr T max() { return bits(Format::kLargest); }
  MINIC10_HOST_DEVICE static constexpr T lowest() {
    return bits(is_signed ? Format::kSign | Format::kLargest : 0);
  }
  MINIC10_HOST_DEVICE static constexpr T quiet_NaN() { return bits(Format::kNan); }
  MINIC10_HOST_DEVICE static constexpr T infinity() {
    static_assert(has_infinity, "this format has no infinity");
    return bits(Format::kLargest + 1);
  }
};
