// Gradients of elementwise operators. Where there is no derivative, each makes libtorch's choice.
#include <numbers>

#include "autograd/Formulas.h"

MINIC10_BEGIN_NAMESPACE
namespace autograd {
namespace {

struct Polygamma : Function<Polygamma> {
  static Tensor forward(AutogradContext* context, int64_t order, const Tensor& x) {
    context->saved_data["order"] = order;
    context->save_for_backward({x});
    return ops::pointwise(ops::kernels::polygamma, {Scalar(order), x}, {});
  }
  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const Tensor x = context->get_saved_variables()[0];
    return {Tensor(), gradients[0] * polygamma_of(context->saved_data["order"].toInt() + 1, x)};
  }
};

}  // namespace

Tensor scaled(const Tensor& tensor, const Scalar& factor) {
  return factor.equal(1) ? tensor : tensor * factor;
}

Tensor one_minus(const Tensor& tensor) { return rsub(tensor, 1); }

Tensor flat_in(const Tensor& input, const Tensor& gradient) {
  if (!GradMode::is_enabled() || !input.requires_grad()) return gradient;
  return where(gradient.new_ones({}, kBool), gradient, input);
}

Tensor where_positive(const Tensor& grad, const Tensor& values) {
  if (GradMode::is_enabled() || !grad.is_cpu()) return flat_in(values, where(values <= 0, 0, grad));
  return ops::pointwise(ops::kernels::where_positive, {grad, values}, {});
}

Tensor where_not_less(const Tensor& grad, const Tensor& a, const Tensor& b) {
  return where(a == b, grad / 2, grad).masked_fill(a < b, 0);
}

Tensor over_squared_radius(const Tensor& numerator, const Tensor& a, const Tensor& b) {
  const Tensor squared = a * a + b * b;
  return numerator / squared.masked_fill(squared == 0, 1);
}

Tensor base_gradient(const Tensor& grad, const Tensor& base, const Scalar& exponent) {
  if (exponent.equal(0)) return zeros_like(grad);
  if (exponent.equal(2)) return grad * (2 * base);
  return grad * (base.pow(exponent.toDouble() - 1) * exponent);
}

Tensor base_gradient(const Tensor& grad, const Tensor& base, const Tensor& exponent) {
  const Tensor power = exponent.is_floating_point() ? exponent : exponent.to(grad.dtype());
  return where(power == 0, 0, grad * (power * base.pow(power - 1)));
}

Tensor exponent_gradient(const Tensor& grad, const Tensor& base, const Tensor& exponent,
                         const Tensor& result) {
  return grad * where((base == 0) & (exponent >= 0), 0, result * base.to(result.dtype()).log());
}

Tensor clamped_gradient(const Tensor& grad, const Tensor& self, const std::optional<Scalar>& low,
                        const std::optional<Scalar>& high) {
  Tensor passed = grad;
  if (low) passed = where(self > *low, passed, 0);
  if (high) passed = where(self < *high, passed, 0);
  return passed;
}

// A bound that is a tensor shares a tie, unless the two bounds meet.
Tensor clamped_gradient(const Tensor& grad, const Tensor& self, const std::optional<Tensor>& low,
                        const std::optional<Tensor>& high) {
  if (!high) return where_not_less(grad, self, *low);
  if (!low) return where_not_less(grad, *high, self);
  const Tensor is_tie = ((self == *low) | (self == *high)) & (*low < *high);
  return where(is_tie, grad / 2, grad).masked_fill((self < *low) | (self > *high), 0);
}

Tensor lower_bound_gradient(const Tensor& grad, const Tensor& self, const Tensor& low,
                            const std::optional<Tensor>& high) {
  if (!high) return where_not_less(grad, low, self);
  return where((self < low) & (low <= *high), grad, where((self == low) & (low < *high), grad / 2, 0));
}

Tensor upper_bound_gradient(const Tensor& grad, const Tensor& self, const std::optional<Tensor>& low,
                            const Tensor& high) {
  if (!low) return where_not_less(grad, self, high);
  return where(high < *low, grad, lower_bound_gradient(grad, -self, -high, -*low));
}

Tensor silu_gradient(const Tensor& grad, const Tensor& self) {
  const Tensor x = ops::widened(self), gate = x.sigmoid();
  return ops::widened(grad) * gate * (x * one_minus(gate) + 1);
}

Tensor gelu_gradient(const Tensor& grad, const Tensor& self, std::string_view approximate) {
  constexpr double kScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi, kCubic = 0.044715;
  const Tensor x = ops::widened(self), square = x * x, half = ops::widened(grad) * 0.5;
  if (approximate == "none")
    return half * (((x / std::numbers::sqrt2).erf() + 1) + x * (square * -0.5).exp() * kScale);
  const Tensor gate = (x * (square * kCubic + 1) * kScale).tanh();
  return half * (gate + 1 + x * one_minus(gate * gate) * (square * (3 * kCubic) + 1) * kScale);
}

Tensor polygamma_of(int64_t order, const Tensor& self) { return Polygamma::apply(order, self); }

}  // namespace autograd
MINIC10_END_NAMESPACE
