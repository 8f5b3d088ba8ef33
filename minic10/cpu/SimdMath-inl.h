// Functions of whole vectors, right at the edges too. Simd.cpp includes this once for each target.

#define MINIC10_BINARY_FUNCTION(Name)  \
  struct Name {                        \
    template <class V>                 \
    static HWY_INLINE V of(V a, V b) { \
      return hn::Name(a, b);           \
    }                                  \
  };
MINIC10_BINARY_FUNCTION(Add)
MINIC10_BINARY_FUNCTION(Sub)
MINIC10_BINARY_FUNCTION(Mul)
MINIC10_BINARY_FUNCTION(Div)
#undef MINIC10_BINARY_FUNCTION

struct Sqrt {
  template <class D, class V>
  static HWY_INLINE V of(D, V x) {
    return hn::Sqrt(x);
  }
};

/// exp(x) = 2^k * exp(r), where r = x - k ln 2 is small enough for a short Taylor series. Highway's own Exp
/// gives 0 for NaN and for large arguments.
struct Exp {
  template <class T, int Degree, int Power = 0, class D, class V>
  static HWY_INLINE V series(D d, V r) {
    constexpr double kCoefficient = [] {
      double inverse_factorial = 1;
      for (int i = 2; i <= Power; ++i) inverse_factorial /= i;
      return inverse_factorial;
    }();
    if constexpr (Power == Degree)
      return hn::Set(d, T(kCoefficient));
    else
      return hn::MulAdd(series<T, Degree, Power + 1>(d, r), r, hn::Set(d, T(kCoefficient)));
  }

  template <class D, class V>
  static HWY_INLINE V of(D d, V x) {
    using T = hn::TFromD<D>;
    constexpr bool kSingle = sizeof(T) == 4;
    constexpr int kMantissaBits = std::numeric_limits<T>::digits - 1;
    const hn::RebindToUnsigned<D> bits;

    // Nearly always the result is a normal number, which takes fewer steps.
    const bool is_moderate = hn::AllTrue(d, hn::Lt(hn::Abs(x), hn::Set(d, kSingle ? 86 : 707)));
    if (HWY_UNLIKELY(!is_moderate)) {
      // Beyond these the result is 0 or infinite anyway. NaN fails both comparisons and stays.
      const V low = hn::Set(d, kSingle ? -105 : -746), high = hn::Set(d, kSingle ? 89 : 710);
      x = hn::IfThenElse(hn::Lt(x, low), low, hn::IfThenElse(hn::Gt(x, high), high, x));
    }

    // Adding this rounds to an integer, and leaves k + 2 * (exponent bias) in the low bits.
    const V shifter =
        hn::Set(d, T(3ULL << (kMantissaBits - 1)) + 2 * (std::numeric_limits<T>::max_exponent - 1));
    const V shifted = hn::MulAdd(x, hn::Set(d, T(1.4426950408889634)), shifter),
            k = hn::Sub(shifted, shifter);
    // ln 2 in two parts; the first is short, so its product with k is exact.
    V r = hn::NegMulAdd(k, hn::Set(d, T(0.693145751953125)), x);
    r = hn::NegMulAdd(k, hn::Set(d, T(1.4286068203094173e-06)), r);

    constexpr int kDegree = kSingle ? 7 : 13;
    const V near_one = series<T, kDegree>(d, r);
    if (HWY_LIKELY(is_moderate)) {
      const auto exponent =
          hn::ShiftLeft<kMantissaBits>(hn::Sub(hn::BitCast(bits, shifted), hn::BitCast(bits, shifter)));
      return hn::BitCast(d, hn::Add(hn::BitCast(bits, near_one), exponent));
    }

    // 2^k as two factors, since it may be subnormal or overflow where the result does not.
    const auto both = hn::BitCast(bits, shifted), half = hn::ShiftRight<1>(both);
    const V first = hn::BitCast(d, hn::ShiftLeft<kMantissaBits>(half));
    const V second = hn::BitCast(d, hn::ShiftLeft<kMantissaBits>(hn::Sub(both, half)));
    return hn::Mul(hn::Mul(near_one, first), second);
  }
};

struct Log {
  template <class D, class V>
  static HWY_INLINE V of(D d, V x) {
    using Limits = std::numeric_limits<hn::TFromD<D>>;
    const V zero = hn::Zero(d), infinity = hn::Set(d, Limits::infinity());
    const V edge = hn::IfThenElse(hn::Eq(x, zero), hn::Neg(infinity),
                                  hn::IfThenElse(hn::Lt(x, zero), hn::Set(d, Limits::quiet_NaN()), x));
    const auto ordinary = hn::And(hn::Gt(x, zero), hn::Lt(x, infinity));
    return hn::IfThenElse(ordinary, hn::Log(d, hn::IfThenElse(ordinary, x, hn::Set(d, 1))), edge);
  }
};

struct Tanh {
  template <class D, class V>
  static HWY_INLINE V of(D d, V x) {
    const auto is_number = hn::Eq(x, x);
    return hn::IfThenElse(is_number, hn::Tanh(d, hn::IfThenElseZero(is_number, x)), x);
  }
};

/// Highway's argument reduction holds only near zero, so the C library takes the other lanes.
template <bool IsSine>
struct Wave {
  template <class D, class V>
  static HWY_INLINE V of(D d, V x) {
    const auto is_near = hn::Lt(hn::Abs(x), hn::Set(d, 100));
    const V near = hn::IfThenElseZero(is_near, x), result = IsSine ? hn::Sin(d, near) : hn::Cos(d, near);
    if (HWY_LIKELY(hn::AllTrue(d, is_near))) return result;
    HWY_ALIGN hn::TFromD<D> lanes[hn::MaxLanes(D())];
    hn::Store(x, d, lanes);
    for (auto& lane : lanes) lane = IsSine ? std::sin(lane) : std::cos(lane);
    return hn::IfThenElse(is_near, result, hn::Load(d, lanes));
  }
};
using Sin = Wave<true>;
using Cos = Wave<false>;

struct Sigmoid {
  template <class D, class V>
  static HWY_INLINE V of(D d, V x) {
    const V one = hn::Set(d, 1);
    return hn::Div(one, hn::Add(one, Exp::of(d, hn::Neg(x))));
  }
};
