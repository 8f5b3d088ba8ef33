// The derivatives of lgamma, which the C library lacks.
#pragma once

#include <minic10/util/Macros.h>

#include <cmath>
#include <numbers>
#include <vector>

MINIC10_BEGIN_NAMESPACE
namespace cpu {

/// Derivative number `order` of cot(pi x), which is a polynomial in that cotangent.
inline double cotangent_derivative(int order, double x) {
  std::vector<double> coefficients{0, 1};
  for (int step = 0; step < order; ++step) {
    // d/dx c^k = -pi k (c^(k-1) + c^(k+1))
    std::vector<double> next(coefficients.size() + 1);
    for (size_t k = 1; k < coefficients.size(); ++k) {
      next[k - 1] -= std::numbers::pi * double(k) * coefficients[k];
      next[k + 1] -= std::numbers::pi * double(k) * coefficients[k];
    }
    coefficients = std::move(next);
  }
  const double cotangent = 1 / std::tan(std::numbers::pi * (x - std::trunc(x)));
  double value = 0;
  for (size_t k = coefficients.size(); k-- > 0;) value = value * cotangent + coefficients[k];
  return value;
}

/// Derivative number `order` + 1 of lgamma. The recurrence moves x up to where Stirling's series is exact.
inline double polygamma(int order, double x) {
  const double sign = order % 2 == 0 ? -1 : 1;
  if (x < 0) return -sign * polygamma(order, 1 - x) - std::numbers::pi * cotangent_derivative(order, x);

  const double factorial = std::tgamma(order + 1);
  double total = 0;
  while (x < 15 + order) total += factorial * std::pow(x++, -order - 1);
  total += order == 0 ? -std::log(x) : factorial / order * std::pow(x, -order);
  double term = factorial * std::pow(x, -order - 1);
  total += term / 2;

  constexpr double kBernoulli[] = {1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6};
  term *= (order + 1) / (2 * x);
  int index = 2;
  for (const double bernoulli : kBernoulli) {
    total += bernoulli * term;
    term *= double((index + order) * (index + order + 1)) / ((index + 1) * (index + 2) * x * x);
    index += 2;
  }
  return sign * total;
}

}  // namespace cpu
MINIC10_END_NAMESPACE
