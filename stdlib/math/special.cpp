// The gamma family shifts its argument up to kAsymptotic and then uses Stirling's series (DLMF 5.11).

#include "stdlib/math/special.h"

#include <array>
#include <numbers>

#include "stdlib/math/estimate.h"

namespace bayes {
namespace {

constexpr double kAsymptotic = 10;
constexpr double kPi = std::numbers::pi;

/// The Bernoulli numbers B2, B4, ..., B16.
constexpr std::array kBernoulli = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                   5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};
using Coefficients = std::array<double, kBernoulli.size()>;

constexpr Coefficients bernoulli_over(double (*divisor)(double index)) {
  Coefficients result = kBernoulli;
  for (std::size_t k = 0; k < result.size(); ++k) result[k] /= divisor(2 * static_cast<double>(k + 1));
  return result;
}
constexpr Coefficients kStirling = bernoulli_over([](double n) { return n * (n - 1); });
constexpr Coefficients kDigamma = bernoulli_over([](double n) { return n; });

double polynomial(const Coefficients& coefficients, double x) {
  double total = 0;
  for (std::size_t k = coefficients.size(); k-- > 0;) total = total * x + coefficients[k];
  return total;
}

/// What Stirling's formula leaves out of lgamma(x).
double stirling_remainder(double x) { return polynomial(kStirling, 1 / (x * x)) / x; }

/// stirling_remainder(a + n) - stirling_remainder(a) as a divided difference, so that a tiny n keeps its
/// digits.
double stirling_step(double a, double n) {
  const double u = 1 / a;
  const double v = 1 / (a + n);
  double at_u = 0;
  double slope = 0;
  for (std::size_t k = kStirling.size(); k-- > 0;) {
    slope = slope * v * v + at_u;
    at_u = at_u * u * u + kStirling[k];
  }
  return -(n * v) * u * (at_u + v * (u + v) * slope);
}

/// (atanh(v) - v) for |v| < 1/3
double atanh_excess(double v) {
  const double square = v * v;
  const int terms = square < 1e-4 ? 4 : square < 1e-2 ? 8 : 17;
  double total = 0;
  for (int k = terms; k > 0; --k) total = (total + 1.0 / (2 * k + 1)) * square;
  return total * v;
}

double log_rising_asymptotic(double a, double n) {
  return (a - 0.5) * std::log1p(n / a) + n * (std::log(a + n) - 1) + stirling_step(a, n);
}

}  // namespace

double log_gamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}

double log_rising(double a, double n) {
  if (n == 0) return 0;
  if (n == 1) return std::log(std::abs(a));
  if (!(a > 0 && a + n > 0) || std::isinf(n)) return log_gamma(a + n) - log_gamma(a);
  if (a == kInf) return n * kInf;
  if (std::min(a, a + n) >= kAsymptotic) return log_rising_asymptotic(a, n);
  if (std::abs(n) >= 0.25 * a) return log_gamma(a + n) - log_gamma(a);
  double growth = 0;  // the product of 1 + n / (a + i), less 1
  for (; std::min(a, a + n) < kAsymptotic; a += 1) growth += (1 + growth) * (n / a);
  return log_rising_asymptotic(a, n) - std::log1p(growth);
}

double log_beta(double a, double b) {
  if (a > b) std::swap(a, b);
  if (!(a >= kAsymptotic)) {
    return log_gamma(a) - (b >= kAsymptotic ? log_rising(b, a) : log_gamma(a + b) - log_gamma(b));
  }
  return kLogSqrtTwoPi - 0.5 * std::log(a) - a * std::log1p(b / a) - (b - 0.5) * std::log1p(a / b) +
         stirling_remainder(a) - stirling_step(b, a);
}

double log_factorial_excess(double x) {
  if (x >= kAsymptotic) return kLogSqrtTwoPi + 0.5 * std::log(x) + stirling_remainder(x);
  return x == 0 ? 0 : log_gamma(x + 1) - x * (std::log(x) - 1);
}

double deviance(double x, double mean) {
  if (x == 0 || mean == kInf) return mean;
  const double gap = x - mean;
  const double v = gap / (x + mean);
  if (std::abs(v) < 1.0 / 3) return gap * v + 2 * x * atanh_excess(v);
  const double ratio = x / mean;
  return x * (std::isnormal(ratio) ? std::log(ratio) : std::log(x) - std::log(mean)) - gap;
}

double log1pmx(double x) {
  const double v = x / (2 + x);
  return std::abs(v) < 1.0 / 3 ? 2 * atanh_excess(v) - x * v : std::log1p(x) - x;
}

double expm1mx(double x) {
  const double size = std::abs(x);
  if (!(size < 0.5)) return std::expm1(x) - x;
  static constexpr auto kInverseFactorial = [] {
    std::array<double, 17> result{1};
    for (std::size_t k = 1; k < result.size(); ++k) result[k] = result[k - 1] / static_cast<double>(k);
    return result;
  }();
  double total = 0;
  for (std::size_t k = size < 0.02 ? 9 : 16; k >= 2; --k) total = total * x + kInverseFactorial[k];
  return total * x * x;
}

double log1mexp(double x) { return x > -kLogTwo ? std::log(-std::expm1(x)) : std::log1p(-std::exp(x)); }

double softplus(double x) { return x > 0 ? x + std::log1p(std::exp(-x)) : std::log1p(std::exp(x)); }

double logistic(double x) {
  const double small = std::exp(-std::abs(x));
  return (x >= 0 ? 1 : small) / (1 + small);
}

double digamma(double x) {
  if (x <= 0) return x == std::floor(x) ? kNaN : digamma(1 - x) - kPi / std::tan(kPi * (x - std::round(x)));
  double shift = 0;
  for (; x < kAsymptotic; x += 1) shift += 1 / x;
  const double r = 1 / (x * x);
  return std::log(x) - 0.5 / x - r * polynomial(kDigamma, r) - shift;
}

double trigamma(double x) {
  if (x <= 0) {
    const double reflection = kPi / std::sin(kPi * (x - std::round(x)));
    return reflection * reflection - trigamma(1 - x);
  }
  double shift = 0;
  for (; x < 1.5 * kAsymptotic; x += 1) shift += 1 / (x * x);
  const double r = 1 / (x * x);
  return shift + (1 + 0.5 / x + r * polynomial(kBernoulli, r)) / x;
}

}  // namespace bayes
