#include <minic10/core/Scalar.h>

#include <cmath>

MINIC10_BEGIN_NAMESPACE
namespace {

template <class T>
bool holds(double value) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_same_v<T, int64_t>) return value >= -0x1p63 && value < 0x1p63;
  if (!std::isfinite(value)) return !Limits::is_integer;
  return value >= double(Limits::lowest()) && value <= double(Limits::max());
}

}  // namespace

void Scalar::check_fits(ScalarType type) const {
  if (type == kBool || (type == kLong && !isFloatingPoint()) || isComplexType(type)) return;
  // As in libtorch, a negative integer may wrap into uint8, so that `a - 1` can be `a + -1`.
  const double value = !isSignedType(type) && !isFloatingPoint() ? std::abs(toDouble()) : toDouble();
#define MINIC10_RETURN_IF_HELD(T, Name) \
  if (type == ScalarType::Name && holds<T>(value)) return;
  MINIC10_FOR_EACH_SCALAR_TYPE(MINIC10_RETURN_IF_HELD)
  MINIC10_RETURN_IF_HELD(uint16_t, UInt16)
  MINIC10_RETURN_IF_HELD(uint32_t, UInt32)
  MINIC10_RETURN_IF_HELD(uint64_t, UInt64)
#undef MINIC10_RETURN_IF_HELD
  MINIC10_FAIL("value ", *this, " cannot be converted to type ", type, " without overflow");
}

Scalar Scalar::operator-() const {
  MINIC10_CHECK(!isBoolean(), "Scalar: a bool cannot be negated");
  return isFloatingPoint() ? Scalar(-floating_) : Scalar(int64_t(0 - uint64_t(integer_)));
}

std::ostream& operator<<(std::ostream& stream, const Scalar& scalar) {
  if (scalar.isBoolean()) return stream << (scalar.toBool() ? "true" : "false");
  return scalar.isFloatingPoint() ? stream << scalar.toDouble() : stream << scalar.toLong();
}

MINIC10_END_NAMESPACE
