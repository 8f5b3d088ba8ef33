// Complex elements, for kernels that an extension writes itself. Operators on complex tensors run in torch.
#pragma once

#include <minic10/core/Scalar.h>

#include <complex>

MINIC10_BEGIN_NAMESPACE
/// Apart from the rest, because `complex` is also an operator.
namespace numbers {

template <class T>
struct alignas(2 * sizeof(T)) complex : std::complex<T> {
  constexpr complex(T real = T(), T imag = T()) : std::complex<T>(real, imag) {}
  template <class U>
  constexpr complex(const std::complex<U>& other) : std::complex<T>(T(other.real()), T(other.imag())) {}

  explicit constexpr operator bool() const { return this->real() != 0 || this->imag() != 0; }
  operator Scalar() const {
    MINIC10_CHECK_WITH(NotImplementedError, this->imag() == 0, "minic10's Scalar holds no complex number");
    return this->real();
  }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define MINIC10_COMPLEX_OPERATOR(op, assign)                                                               \
  friend constexpr complex operator op(const complex& a, const complex& b) { return complex(a) assign b; } \
  template <class U, class = std::enable_if_t<std::is_integral_v<U>>>                                      \
  friend constexpr complex operator op(const complex& a, U b) {                                            \
    return complex(a) assign T(b);                                                                         \
  }                                                                                                        \
  template <class U, class = std::enable_if_t<std::is_integral_v<U>>>                                      \
  friend constexpr complex operator op(U a, const complex& b) {                                            \
    return complex(T(a)) assign b;                                                                         \
  }                                                                                                        \
  friend constexpr complex operator op(const complex& a, const T& b) { return complex(a) assign b; }       \
  friend constexpr complex operator op(const T& a, const complex& b) { return complex(a) assign b; }
  MINIC10_COMPLEX_OPERATOR(+, +=)
  MINIC10_COMPLEX_OPERATOR(-, -=)
  MINIC10_COMPLEX_OPERATOR(*, *=)
  MINIC10_COMPLEX_OPERATOR(/, /=)
#undef MINIC10_COMPLEX_OPERATOR
  // NOLINTEND(bugprone-macro-parentheses)
};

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
}
