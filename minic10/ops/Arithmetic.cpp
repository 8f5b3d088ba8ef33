// Elementwise operators that check or choose something before their kernel runs.
#include <limits>

#include "cpu/Copy.h"
#include "cpu/Types.h"
#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace ops {

Scalar parameter_as(ScalarType dtype, const Scalar& value) {
  if (isFloatingType(dtype)) return value.toDouble();
  value.check_fits(dtype);
  return dtype == kBool ? Scalar(value.toBool()) : Scalar(value.toLong());
}

Tensor add_scaled(Operand a, Operand b, const Scalar& alpha, bool subtract, Output out) {
  MINIC10_CHECK(!subtract || (a.dtype() != kBool && b.dtype() != kBool),
                "cannot subtract with a Bool operand; use logical_xor or logical_not");
  if (alpha.isIntegral() && alpha.equal(1))
    return pointwise(subtract ? kernels::sub : kernels::add, {a, b}, out);
  const ScalarType dtype = common_dtype({a, b});
  MINIC10_CHECK(canCast(alpha.type(), dtype) || (dtype == kBool && alpha.isIntegral()), "alpha ", alpha,
                " does not suit operands of type ", dtype);
  return pointwise(kernels::add_scaled, {a, b, parameter_as(dtype, subtract ? -alpha : alpha)}, out);
}

Tensor add_combined(const Pointwise& kernel, const Tensor& self, const Tensor& a, const Tensor& b,
                    const Scalar& value, Output out) {
  return pointwise(kernel, {self, a, b, parameter_as(common_dtype({self, a, b}), value)}, out);
}

Tensor checked_division(const Pointwise& kernel, Operand a, Operand b, Output out) {
  const ScalarType dtype = common_dtype({a, b});
  if (isIntegralType(dtype) && (!a.tensor || a.tensor->numel() > 0)) {
    const bool nonzero =
        b.tensor ? b.tensor->to(dtype).all().is_nonzero() : cpu::wrapped_to(dtype, *b.scalar).toBool();
    MINIC10_CHECK(nonzero, "ZeroDivisionError: integer division by zero");
  }
  return pointwise(kernel, {a, b}, out);
}

Tensor divide_rounding(Operand a, Operand b, std::optional<std::string_view> mode, Output out) {
  if (!mode) return pointwise(kernels::div, {a, b}, out);
  MINIC10_CHECK(mode == "trunc" || mode == "floor", "rounding_mode must be \"trunc\" or \"floor\", not ",
                *mode);
  return checked_division(mode == "floor" ? kernels::floor_divide : kernels::trunc_divide, a, b, out);
}

Tensor power(Operand base, Operand exponent, Output out) {
  const ScalarType dtype = common_dtype({base, exponent});
  if (const Scalar* number = exponent.scalar) {
    MINIC10_CHECK(isFloatingType(dtype) || number->toLong() >= 0,
                  "an integer has no negative integer power, here ", *number);
    if (dtype == base.dtype() && number->equal(2)) return pointwise(kernels::mul, {base, base}, out);
    if (number->equal(0.5)) return pointwise(kernels::sqrt, {base}, out);
    if (number->equal(-0.5)) return pointwise(kernels::rsqrt, {base}, out);
    number->check_fits(dtype);
  }
  if (base.scalar)
    return pointwise(kernels::pow, {base, exponent.tensor->contiguous()}, out);  // as in libtorch
  return pointwise(kernels::pow, {base, exponent}, out);
}

Tensor lerp_impl(const Tensor& self, const Tensor& end, Operand weight, Output out) {
  require_same_dtype(self, end);
  if (weight.tensor && weight.tensor->dim() > 0) require_same_dtype(self, *weight.tensor);
  return pointwise(kernels::lerp, {self, end, weight}, out);
}

Tensor clamped(const Tensor& self, Operand low, Operand high, Output out) {
  MINIC10_CHECK(low || high, "at least one of min and max is needed");
  const Operand first = low ? low : high, second = high ? high : low;
  const ScalarType dtype = common_dtype({self, first, second});
  for (Operand bound : {first, second})
    if (bound.scalar) bound.scalar->check_fits(dtype);
  if (low && high) return pointwise(kernels::clamp, {self, low, high}, out);
  return pointwise(low ? kernels::maximum : kernels::minimum, {self, first}, out);
}

Tensor activation(const Pointwise& kernel, ArrayRef<Operand> operands, Output out) {
  require_floating(operands[0].dtype());
  return pointwise(kernel, operands, out);
}

Tensor gelu_impl(const Tensor& self, std::string_view approximate, Output out) {
  MINIC10_CHECK(approximate == "none" || approximate == "tanh",
                "approximate must be \"none\" or \"tanh\", not ", approximate);
  return pointwise(approximate == "tanh" ? kernels::gelu_tanh : kernels::gelu, {self}, out);
}

Tensor nan_to_num_impl(const Tensor& self, std::optional<double> nan, std::optional<double> posinf,
                       std::optional<double> neginf, Output out) {
  if (!self.is_floating_point()) return pointwise(kernels::maximum, {self, self}, out);
  const double largest =
      cpu::with_type(self.scalar_type(), []<class T>() { return double(std::numeric_limits<T>::max()); });
  return pointwise(
      kernels::nan_to_num,
      {self, Scalar(nan.value_or(0)), Scalar(posinf.value_or(largest)), Scalar(neginf.value_or(-largest))},
      out);
}

Tensor where_impl(const Tensor& condition, Operand a, Operand b, Output out) {
  MINIC10_CHECK(condition.scalar_type() == kBool || condition.scalar_type() == kByte,
                "the condition must be Bool, not ", condition.scalar_type());
  for (Operand choice : {a, b})
    if (choice.scalar) choice.scalar->check_fits(common_dtype({a, b}));
  return pointwise(kernels::where, {condition.to(kBool), a, b}, out);
}

Tensor masked_fill_impl(const Tensor& self, const Tensor& mask, Operand value, Output out) {
  MINIC10_CHECK(mask.scalar_type() == kBool, "the mask must be Bool, not ", mask.scalar_type());
  MINIC10_CHECK(value.scalar || value.tensor->dim() == 0, "the value must be 0-d, not of shape ",
                value.tensor->sizes());
  const Scalar number = parameter_as(self.scalar_type(), value.scalar ? *value.scalar : value.tensor->item());
  const Tensor result = where_impl(mask, number, self, out);
  return out.tensor ? result : result.contiguous();
}

Tensor isclose_impl(const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan) {
  require_same_dtype(self, other);
  MINIC10_CHECK(rtol >= 0 && atol >= 0, "rtol and atol may not be negative, but are ", rtol, " and ", atol);
  const Tensor expected = other.is_floating_point() ? other : other.to(get_default_dtype());
  const Tensor error = (self.to(expected.dtype()) - expected).abs();
  const Tensor close = (self == other) | (error.isfinite() & (error <= (expected * rtol).abs() + atol));
  return equal_nan ? close | (self.isnan() & other.isnan()) : close;
}

}  // namespace ops
MINIC10_END_NAMESPACE
