// Complex elements, for kernels that an extension writes itself. Operators on complex tensors run in torch.
#pragma once

#include <minic10/core/Scalar.h>

#include <complex>

#ifdef __CUDACC__
#include <thrust/complex.h>
#endif

MINIC10_BEGIN_NAMESPACE
/// Apart from the rest, because `complex` is also an operator.
namespace numbers {

/// Has the functions that a complex number here borrows. The standard library's do not run on a GPU.
#ifdef __CUDACC__
namespace library = ::thrust;
#else
namespace library = ::std;
#endif

template <class T>
struct alignas(2 * sizeof(T)) complex {
  using value_type = T;

  T real_, imag_;

  MINIC10_HOST_DEVICE constexpr complex(T real = T(), T imag = T()) : real_(real), imag_(imag) {}
  template <class U>
  MINIC10_HOST_DEVICE constexpr complex(const complex<U>& other)
      : real_(T(other.real_)), imag_(T(other.imag_)) {}
  template <class U>
  constexpr complex(const std::complex<U>& other) : real_(T(other.real())), imag_(T(other.imag())) {}
  template <class U>
  constexpr operator std::complex<U>() const {
    return {U(real_), U(imag_)};
  }
#ifdef __CUDACC__
  template <class U>
  __host__ __device__ complex(const thrust::complex<U>& other)
      : real_(T(other.real())), imag_(T(other.imag())) {}
  template <class U>
  __host__ __device__ explicit operator thrust::complex<U>() const {
    return {U(real_), U(imag_)};
  }
#endif

  MINIC10_HOST_DEVICE constexpr T real() const { return real_; }
  MINIC10_HOST_DEVICE constexpr T imag() const { return imag_; }
  MINIC10_HOST_DEVICE constexpr void real(T value) { real_ = value; }
  MINIC10_HOST_DEVICE constexpr void imag(T value) { imag_ = value; }
  MINIC10_HOST_DEVICE explicit constexpr operator bool() const { return real_ != 0 || imag_ != 0; }
  operator Scalar() const {
    MINIC10_CHECK_WITH(NotImplementedError, imag_ == 0, "minic10's Scalar holds no complex number");
    return real_;
  }

  MINIC10_HOST_DEVICE constexpr complex& operator+=(T b) { return *this = {real_ + b, imag_}; }
  MINIC10_HOST_DEVICE constexpr complex& operator-=(T b) { return *this = {real_ - b, imag_}; }
  MINIC10_HOST_DEVICE constexpr complex& operator*=(T b) { return *this = {real_ * b, imag_ * b}; }
  MINIC10_HOST_DEVICE constexpr complex& operator/=(T b) { return *this = {real_ / b, imag_ / b}; }
  MINIC10_HOST_DEVICE constexpr complex& operator+=(complex b) {
    return *this = {real_ + b.real_, imag_ + b.imag_};
  }
  MINIC10_HOST_DEVICE constexpr complex& operator-=(complex b) {
    return *this = {real_ - b.real_, imag_ - b.imag_};
  }
  MINIC10_HOST_DEVICE constexpr complex& operator*=(complex b) {
    return *this = {real_ * b.real_ - imag_ * b.imag_, real_ * b.imag_ + imag_ * b.real_};
  }
  /// Smith's method, which squares nothing and so overflows late.
  MINIC10_HOST_DEVICE constexpr complex& operator/=(complex b) {
    if (!b) return *this /= T(0);
    const auto magnitude = [](T x) { return x < 0 ? -x : x; };
    if (magnitude(b.real_) >= magnitude(b.imag_)) {
      const T slope = b.imag_ / b.real_, scale = 1 / (b.real_ + b.imag_ * slope);
      return *this = {(real_ + imag_ * slope) * scale, (imag_ - real_ * slope) * scale};
    }
    const T slope = b.real_ / b.imag_, scale = 1 / (b.imag_ + b.real_ * slope);
    return *this = {(real_ * slope + imag_) * scale, (imag_ * slope - real_) * scale};
  }

  MINIC10_HOST_DEVICE friend constexpr complex operator+(complex a) { return a; }
  MINIC10_HOST_DEVICE friend constexpr complex operator-(complex a) { return {-a.real_, -a.imag_}; }
  MINIC10_HOST_DEVICE friend constexpr bool operator==(complex a, complex b) {
    return a.real_ == b.real_ && a.imag_ == b.imag_;
  }
  MINIC10_HOST_DEVICE friend constexpr bool operator!=(complex a, complex b) { return !(a == b); }
  friend std::ostream& operator<<(std::ostream& stream, complex a) {
    return stream << std::complex<T>(a.real_, a.imag_);
  }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define MINIC10_COMPLEX_OPERATOR(op, assign)                                                            \
  MINIC10_HOST_DEVICE friend constexpr complex operator op(complex a, complex b) { return a assign b; } \
  template <class U, class = std::enable_if_t<std::is_arithmetic_v<U>>>                                 \
  MINIC10_HOST_DEVICE friend constexpr complex operator op(complex a, U b) {                            \
    return a assign T(b);                                                                               \
  }                                                                                                     \
  template <class U, class = std::enable_if_t<std::is_arithmetic_v<U>>>                                 \
  MINIC10_HOST_DEVICE friend constexpr complex operator op(U a, complex b) {                            \
    return complex(T(a)) assign b;                                                                      \
  }
  MINIC10_COMPLEX_OPERATOR(+, +=)
  MINIC10_COMPLEX_OPERATOR(-, -=)
  MINIC10_COMPLEX_OPERATOR(*, *=)
  MINIC10_COMPLEX_OPERATOR(/, /=)
#undef MINIC10_COMPLEX_OPERATOR
  // NOLINTEND(bugprone-macro-parentheses)
};

template <class T>
MINIC10_HOST_DEVICE library::complex<T> lent(const complex<T>& z) {
  return {z.real_, z.imag_};
}
template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
MINIC10_HOST_DEVICE T lent(T number) {
  return number;
}

template <class T>
MINIC10_HOST_DEVICE complex<T> polar(const T& radius, const T& angle = T()) {
  return library::polar(radius, angle);
}
template <class T>
MINIC10_HOST_DEVICE constexpr T real(const complex<T>& z) {
  return z.real_;
}
template <class T>
MINIC10_HOST_DEVICE constexpr T imag(const complex<T>& z) {
  return z.imag_;
}
template <class T>
MINIC10_HOST_DEVICE constexpr T norm(const complex<T>& z) {
  return z.real_ * z.real_ + z.imag_ * z.imag_;
}
template <class T>
MINIC10_HOST_DEVICE constexpr complex<T> conj(const complex<T>& z) {
  return {z.real_, -z.imag_};
}
template <class T>
MINIC10_HOST_DEVICE T abs(const complex<T>& z) {
  return library::abs(lent(z));
}
template <class T>
MINIC10_HOST_DEVICE T arg(const complex<T>& z) {
  return library::arg(lent(z));
}
template <class T, class Exponent>
MINIC10_HOST_DEVICE auto pow(const complex<T>& base, const Exponent& exponent)
    -> decltype(lent(exponent), complex<T>()) {
  return library::pow(lent(base), lent(exponent));
}
template <class Base, class T, class = std::enable_if_t<std::is_arithmetic_v<Base>>>
MINIC10_HOST_DEVICE complex<T> pow(Base base, const complex<T>& exponent) {
  return library::pow(T(base), lent(exponent));
}

// clang-format off
#define MINIC10_FOR_EACH_COMPLEX_FUNCTION(X) \
  X(exp) X(log) X(log10) X(sqrt) X(sin) X(cos) X(tan) X(asin) X(acos) \
  X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh)
// clang-format on
#define MINIC10_BORROW(name)                                 \
  template <class T>                                         \
  MINIC10_HOST_DEVICE complex<T> name(const complex<T>& z) { \
    return library::name(lent(z));                           \
  }
MINIC10_FOR_EACH_COMPLEX_FUNCTION(MINIC10_BORROW)
#undef MINIC10_BORROW

}  // namespace numbers

MINIC10_PAIR_WITH_SCALAR_TYPE(numbers::complex<float>, ComplexFloat)
MINIC10_PAIR_WITH_SCALAR_TYPE(numbers::complex<double>, ComplexDouble)

template <class T>
struct scalar_value_type {
  using type = T;
};
template <class T>
struct scalar_value_type<numbers::complex<T>> {
  using type = T;
};

MINIC10_END_NAMESPACE

namespace c10 {
using minic10::numbers::complex;
using minic10::numbers::polar;
}  // namespace c10

// Code for libtorch calls these as std::exp and so on.
namespace std {  // NOLINT(cert-dcl58-cpp)
#define MINIC10_EXPORT_TO_STD(name) using minic10::numbers::name;
MINIC10_FOR_EACH_COMPLEX_FUNCTION(MINIC10_EXPORT_TO_STD)
#undef MINIC10_EXPORT_TO_STD
using minic10::numbers::abs, minic10::numbers::arg, minic10::numbers::conj, minic10::numbers::imag,
    minic10::numbers::norm, minic10::numbers::pow, minic10::numbers::real;
}  // namespace std
