// What each elementwise operator does to one element.
#include <cmath>
#include <numbers>

#include "cpu/Polygamma.h"
#include "cpu/Types.h"
#include "ops/Implementations.h"

MINIC10_BEGIN_NAMESPACE
namespace ops::kernels {
namespace {

using cpu::is_nan;
using cpu::SimdLoop;
using Result = Pointwise::Result;

enum Domain { kBools = 1, kIntegers = 2, kFloats = 4, kBits = 3, kNumbers = 6, kAll = 7 };

template <class F, class Out, class T, size_t... I>
void apply_elementwise(void* result, const void* const* inputs, int64_t count) {
  const T* const in[] = {static_cast<const T*>(inputs[I])...};
  Out* out = static_cast<Out*>(result);
  MINIC10_INDEPENDENT_ITERATIONS
  for (int64_t i = 0; i < count; ++i) {
    const auto value = F()(in[I][i]...);
    out[i] = Out(value);
  }
}

template <class F, Result Kind, class T, int Enabled>
constexpr cpu::Loop loop_of() {
  using Out = std::conditional_t<Kind == Result::Bool, bool, T>;
  if constexpr (Enabled == 0)
    return nullptr;
  else if constexpr (std::is_invocable_v<F, T>)
    return apply_elementwise<F, Out, T, 0>;
  else if constexpr (std::is_invocable_v<F, T, T>)
    return apply_elementwise<F, Out, T, 0, 1>;
  else if constexpr (std::is_invocable_v<F, T, T, T>)
    return apply_elementwise<F, Out, T, 0, 1, 2>;
  else
    return apply_elementwise<F, Out, T, 0, 1, 2, 3>;
}

template <Domain D, Result Kind = Result::Common, class F>
constexpr Pointwise on(F, SimdLoop vectorised = SimdLoop::None) {
  // Bools are read as bytes, because compilers do not vectorise loads of bool.
  return {Kind,
          loop_of<F, Result::Bool, uint8_t, D & kBools>(),
          loop_of<F, Kind, uint8_t, D & kIntegers>(),
          loop_of<F, Kind, int32_t, D & kIntegers>(),
          loop_of<F, Kind, int64_t, D & kIntegers>(),
          loop_of<F, Kind, float, D & kFloats>(),
          loop_of<F, Kind, double, D & kFloats>(),
          vectorised};
}

constexpr Pointwise rounding_numbers(Pointwise kernel) {
  kernel.rounds_numbers = true;
  return kernel;
}

template <class F>
constexpr Pointwise predicate(F f) {
  return rounding_numbers(on<kAll, Result::Bool>(f));
}

template <class F>
constexpr Pointwise real(F f) {
  return on<kFloats, Result::Floating>(f);
}

constexpr Pointwise real(SimdLoop vectorised) {
  return {Result::Floating, {}, {}, {}, {}, {}, {}, vectorised};
}

template <class T>
T larger(T a, T b) {
  return a > b || is_nan(a) ? a : b;
}

template <class T>
T smaller(T a, T b) {
  return a < b || is_nan(a) ? a : b;
}

template <class T>
bool is_negative(T value) {
  if constexpr (std::is_signed_v<T>) return value < 0;
  return false;
}

// The hardware traps on the lowest integer divided by -1, so that divisor is handled apart.
template <class T>
T truncated_quotient(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) return std::trunc(a / b);
  return is_negative(b) && b == T(-1) ? T(-a) : T(a / b);
}

template <class T>
T truncated_rest(T a, T b) {
  if constexpr (std::is_floating_point_v<T>)
    return std::fmod(a, b);
  else
    return is_negative(b) && b == T(-1) ? 0 : T(a % b);
}

template <class T>
bool rounds_down(T rest, T divisor) {
  return rest != 0 && is_negative(rest) != is_negative(divisor);
}

template <class T>
T floored_quotient(T a, T b) {
  const T rest = truncated_rest(a, b);
  if constexpr (std::is_integral_v<T>) {
    return truncated_quotient(a, b) - rounds_down(rest, b);
  } else {
    // floor(a / b) is wrong when the division rounds up to an integer, so divide the exact multiple.
    if (b == 0) return a / b;
    const T quotient = std::round((a - rest) / b) - T(rounds_down(rest, b));
    return quotient == 0 ? std::copysign(T(0), a / b) : quotient;
  }
}

template <class T>
T raised(T base, T exponent) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::pow(base, exponent);
  } else {
    if (is_negative(exponent)) return base == 1 || base == T(-1) ? (exponent & 1 ? base : 1) : 0;
    T result = 1;
    for (; exponent != 0; exponent >>= 1, base *= base)
      if (exponent & 1) result *= base;
    return result;
  }
}

template <class T>
bool shifts_everything_out(T count) {
  return std::make_unsigned_t<T>(count) >= 8 * sizeof(T);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define MINIC10_FROM_LIBM(name)    \
  constinit const Pointwise name = \
      real([](auto... x) -> decltype(std::name(x...)) { return std::name(x...); })
#define MINIC10_ROUNDING(name, function)                             \
  constinit const Pointwise name = on<kNumbers>([]<class T>(T x) {   \
    if constexpr (std::is_floating_point_v<T>) x = std::function(x); \
    return x;                                                        \
  })
// NOLINTEND(bugprone-macro-parentheses)

const Pointwise add = rounding_numbers(on<kAll>([](auto a, auto b) { return a + b; }, SimdLoop::Add));
const Pointwise sub = rounding_numbers(on<kNumbers>([](auto a, auto b) { return a - b; }, SimdLoop::Sub));
const Pointwise mul = on<kAll>([](auto a, auto b) { return a * b; }, SimdLoop::Mul);
const Pointwise div = real(SimdLoop::Div);
const Pointwise add_scaled =
    rounding_numbers(on<kAll>([](auto a, auto b, auto alpha) { return a + alpha * b; }));
const Pointwise addcmul = on<kNumbers>([](auto x, auto a, auto b, auto value) { return x + value * a * b; });
const Pointwise addcdiv = on<kFloats>([](auto x, auto a, auto b, auto value) { return x + value * a / b; });
const Pointwise trunc_divide = on<kNumbers>([](auto a, auto b) { return truncated_quotient(a, b); });
const Pointwise floor_divide = on<kNumbers>([](auto a, auto b) { return floored_quotient(a, b); });
const Pointwise fmod = rounding_numbers(on<kNumbers>([](auto a, auto b) { return truncated_rest(a, b); }));
const Pointwise remainder = rounding_numbers(on<kNumbers>([](auto a, auto b) {
  const auto rest = truncated_rest(a, b);
  return rounds_down(rest, b) ? rest + b : rest;
}));
const Pointwise pow = rounding_numbers(on<kAll>([](auto a, auto b) { return raised(a, b); }));
const Pointwise lerp = on<kFloats>([]<class T>(T a, T b, T weight) {
  return std::abs(weight) < T(0.5) ? a + weight * (b - a) : b - (b - a) * (1 - weight);
});
const Pointwise logaddexp = on<kFloats>([](auto a, auto b) {
  return std::isinf(a) && a == b ? a : larger(a, b) + std::log1p(std::exp(-std::abs(a - b)));
});

const Pointwise maximum = on<kAll>([](auto a, auto b) { return larger(a, b); });
const Pointwise minimum = on<kAll>([](auto a, auto b) { return smaller(a, b); });
const Pointwise fmax = on<kAll>([](auto a, auto b) { return a > b || is_nan(b) ? a : b; });
const Pointwise fmin = on<kAll>([](auto a, auto b) { return a < b || is_nan(b) ? a : b; });
const Pointwise clamp =
    on<kNumbers>([](auto x, auto low, auto high) { return smaller(larger(x, low), high); });
const Pointwise where = on<kAll>([](auto condition, auto a, auto b) { return condition != 0 ? a : b; });

const Pointwise eq = predicate([](auto a, auto b) { return a == b; });
const Pointwise ne = predicate([](auto a, auto b) { return a != b; });
const Pointwise lt = predicate([](auto a, auto b) { return a < b; });
const Pointwise le = predicate([](auto a, auto b) { return a <= b; });
const Pointwise gt = predicate([](auto a, auto b) { return a > b; });
const Pointwise ge = predicate([](auto a, auto b) { return a >= b; });
const Pointwise logical_and = predicate([](auto a, auto b) { return int(a != 0) & int(b != 0); });
const Pointwise logical_or = predicate([](auto a, auto b) { return int(a != 0) | int(b != 0); });
const Pointwise logical_xor = predicate([](auto a, auto b) { return (a != 0) != (b != 0); });
const Pointwise logical_not = predicate([](auto x) { return x == 0; });
const Pointwise isnan = predicate([](auto x) { return is_nan(x); });
const Pointwise isinf = predicate([](auto x) { return std::isinf(x); });
const Pointwise isfinite = predicate([](auto x) { return std::isfinite(x); });

const Pointwise bitwise_and = on<kBits>([](auto a, auto b) { return a & b; });
const Pointwise bitwise_or = on<kBits>([](auto a, auto b) { return a | b; });
const Pointwise bitwise_xor = on<kBits>([](auto a, auto b) { return a ^ b; });
const Pointwise bitwise_not = [] {
  Pointwise kernel = on<kIntegers>([](auto x) { return ~x; });
  kernel.for_bool = on<kBools>([](auto x) { return x == 0; }).for_bool;
  return kernel;
}();
const Pointwise bitwise_left_shift =
    on<kIntegers>([](auto x, auto count) { return shifts_everything_out(count) ? 0 : x << count; });
const Pointwise bitwise_right_shift = on<kIntegers>(
    [](auto x, auto count) { return shifts_everything_out(count) ? -int(is_negative(x)) : x >> count; });

const Pointwise neg = on<kNumbers>([](auto x) { return -x; });
const Pointwise abs = on<kNumbers>([](auto x) { return std::abs(+x); });
const Pointwise sign = on<kAll>([](auto x) { return int(x > 0) - int(is_negative(x)); });
const Pointwise frac = on<kFloats>([](auto x) { return x - std::trunc(x); });
MINIC10_ROUNDING(ceil, ceil);
MINIC10_ROUNDING(floor, floor);
MINIC10_ROUNDING(trunc, trunc);
MINIC10_ROUNDING(round, rint);
const Pointwise nan_to_num = on<kFloats>([](auto x, auto for_nan, auto for_highest, auto for_lowest) {
  return is_nan(x) ? for_nan : !std::isinf(x) ? x : x > 0 ? for_highest : for_lowest;
});

const Pointwise sqrt = real(SimdLoop::Sqrt);
const Pointwise exp = real(SimdLoop::Exp);
const Pointwise log = real(SimdLoop::Log);
const Pointwise sin = real(SimdLoop::Sin);
const Pointwise cos = real(SimdLoop::Cos);
const Pointwise tanh = real(SimdLoop::Tanh);
const Pointwise sigmoid = real(SimdLoop::Sigmoid);
const Pointwise reciprocal = real([](auto x) { return 1 / x; });
const Pointwise rsqrt = real([](auto x) { return 1 / std::sqrt(x); });
const Pointwise hypot = on<kFloats>([](auto a, auto b) { return std::hypot(a, b); });
// std::lgamma writes a global, which threads would race for.
const Pointwise lgamma = real([](auto x) {
  int sign_of_gamma = 0;
  return lgamma_r(x, &sign_of_gamma);
});
const Pointwise polygamma = real([](auto order, auto x) { return cpu::polygamma(int(order), x); });
MINIC10_FROM_LIBM(exp2);
MINIC10_FROM_LIBM(expm1);
MINIC10_FROM_LIBM(log2);
MINIC10_FROM_LIBM(log10);
MINIC10_FROM_LIBM(log1p);
MINIC10_FROM_LIBM(tan);
MINIC10_FROM_LIBM(asin);
MINIC10_FROM_LIBM(acos);
MINIC10_FROM_LIBM(atan);
MINIC10_FROM_LIBM(atan2);
MINIC10_FROM_LIBM(sinh);
MINIC10_FROM_LIBM(cosh);
MINIC10_FROM_LIBM(asinh);
MINIC10_FROM_LIBM(acosh);
MINIC10_FROM_LIBM(atanh);
MINIC10_FROM_LIBM(erf);
MINIC10_FROM_LIBM(erfc);
MINIC10_FROM_LIBM(copysign);

const Pointwise relu = on<kNumbers>([](auto x) { return is_negative(x) ? 0 : x; });
const Pointwise where_positive = on<kFloats>([](auto value, auto x) { return x <= 0 ? 0 : value; });
const Pointwise leaky_relu = on<kFloats>([](auto x, auto slope) { return x > 0 ? x : x * slope; });
const Pointwise elu = on<kFloats>([](auto x, auto alpha) { return x > 0 ? x : alpha * std::expm1(x); });
const Pointwise silu = on<kFloats>([](auto x) { return x / (1 + std::exp(-x)); });
const Pointwise softplus = on<kFloats>([](auto x, auto beta, auto threshold) {
  return x * beta > threshold ? x : std::log1p(std::exp(x * beta)) / beta;
});
const Pointwise gelu =
    on<kFloats>([]<class T>(T x) { return x / 2 * (1 + std::erf(x / std::numbers::sqrt2_v<T>)); });
const Pointwise gelu_tanh = on<kFloats>([]<class T>(T x) {
  constexpr T kScale = std::numbers::sqrt2_v<T> * std::numbers::inv_sqrtpi_v<T>;
  return x / 2 * (1 + std::tanh(kScale * (x + T(0.044715) * x * x * x)));
});

#undef MINIC10_FROM_LIBM
#undef MINIC10_ROUNDING

}  // namespace ops::kernels
MINIC10_END_NAMESPACE
