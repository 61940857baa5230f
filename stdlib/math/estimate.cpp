#include "stdlib/math/estimate.h"

namespace bayes {
namespace {

Estimate combined(double value, double error, Estimate a, Estimate b = {}) {
  if (!std::isfinite(value)) error = 0;
  // An infinite operand leaves the rounding undefined, and none. An unknown error stays unknown.
  if (std::isnan(error)) error = std::isfinite(a.error + b.error) ? 0 : kInf;
  return {value, error, std::max(a.dimension, b.dimension)};
}

}  // namespace

// The rounding of + * / and sqrt is found exactly, so arithmetic on small integers has no error.
Estimate operator+(Estimate a, Estimate b) {
  const double total = a.value + b.value;
  const double from_b = total - a.value;
  const double rounding = (a.value - (total - from_b)) + (b.value - from_b);
  return combined(total, a.error + b.error + std::abs(rounding), a, b);
}

Estimate operator-(Estimate a) { return {-a.value, a.error, a.dimension}; }

Estimate operator-(Estimate a, Estimate b) { return a + -b; }

Estimate operator*(Estimate a, Estimate b) {
  const double product = a.value * b.value;
  const double carried = std::abs(a.value) * b.error + std::abs(b.value) * a.error + a.error * b.error;
  const auto is_zero = [](Estimate x) { return x.value == 0 && x.error == 0; };
  return combined(
      product, is_zero(a) || is_zero(b) ? 0 : carried + std::abs(std::fma(a.value, b.value, -product)), a, b);
}

Estimate operator/(Estimate a, Estimate b) {
  const double quotient = a.value / b.value;
  const double carried = a.error + std::abs(quotient) * b.error;
  const double rounding = std::abs(std::fma(quotient, b.value, -a.value));
  return combined(quotient, (carried + rounding) / std::max(std::abs(b.value) - b.error, 0.0), a, b);
}

Estimate exp(Estimate a) {
  const double value = std::exp(a.value);
  return combined(value, value * (std::expm1(a.error) + (a.value == 0 ? 0 : kEpsilon)), a);
}

Estimate log(Estimate a) {
  const double value = std::log(a.value);
  const double carried = a.error < a.value ? -std::log1p(-a.error / a.value) : kInf;
  return combined(value, carried + kEpsilon * std::abs(value), a);
}

Estimate sqrt(Estimate a) {
  const double root = std::sqrt(a.value);
  const double error = a.error + std::abs(std::fma(root, root, -a.value));
  const double least = std::sqrt(std::max(a.value - error, 0.0));
  return combined(root, std::min(error / (root + least), std::sqrt(error)), a);
}

}  // namespace bayes
