// One number that remembers whether it is a bool, an integer or floating-point.
#pragma once

#include <minic10/core/ScalarType.h>

MINIC10_BEGIN_NAMESPACE

class Scalar final {
 public:
  Scalar() : Scalar(0) {}
  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  Scalar(T value) : type_(std::is_same_v<T, bool> ? kBool : kLong), integer_(int64_t(value)) {
    if constexpr (std::is_unsigned_v<T> && sizeof(T) == sizeof(int64_t)) {
      MINIC10_CHECK(integer_ >= 0, "Scalar: ", value, " does not fit int64");
    }
  }
  template <class T, std::enable_if_t<std::is_floating_point_v<T>, int> = 0>
  Scalar(T value) : type_(kDouble), floating_(double(value)) {}
  template <class Format>
  Scalar(Float16<Format> value) : Scalar(float(value)) {}

  /// Bool, Long or Double.
  ScalarType type() const { return type_; }
  bool isFloatingPoint() const { return type_ == kDouble; }
  bool isIntegral(bool include_bool = false) const { return isIntegralType(type_, include_bool); }
  bool isBoolean() const { return type_ == kBool; }
  bool isComplex() const { return false; }

  /// Throws when the value is outside the range of `type`.
  MINIC10_API void check_fits(ScalarType type) const;

  template <class T>
  T to() const {
    if constexpr (std::is_same_v<T, long long>) {
      return to<int64_t>();
    } else {
      if (scalar_type_of<T> != type_ && scalar_type_of<T> != kDouble) check_fits(scalar_type_of<T>);
      return isFloatingPoint() ? T(floating_) : T(integer_);
    }
  }
#define MINIC10_DEFINE_CONVERSION(T, Name) \
  T to##Name() const { return to<T>(); }
  MINIC10_FOR_EACH_SCALAR_TYPE(MINIC10_DEFINE_CONVERSION)
#undef MINIC10_DEFINE_CONVERSION

  MINIC10_API Scalar operator-() const;
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  bool equal(T value) const {
    if constexpr (std::is_integral_v<T>) {
      if (!isFloatingPoint()) return integer_ == int64_t(value);
    }
    return toDouble() == double(value);
  }

 private:
  ScalarType type_;
  union {
    int64_t integer_;
    double floating_;
  };
};

MINIC10_API std::ostream& operator<<(std::ostream& stream, const Scalar& scalar);

MINIC10_END_NAMESPACE
