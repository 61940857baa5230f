#pragma once

// Special functions of doubles, each accurate to a few units in the last place over its whole range.

namespace bayes {

inline constexpr double kLogTwo = 0.693147180559945309417;
inline constexpr double kLogSqrtTwoPi = 0.918938533204672741780;

/// log |Gamma(x)|
double log_gamma(double x);
/// lgamma(a + n) - lgamma(a), and 0 when n is 0. Near a zero of the result the error is absolute, about
/// epsilon * |n| * (1 + |log a|).
double log_rising(double a, double n);
/// log B(a, b)
double log_beta(double a, double b);
/// log(x!) - (x log x - x) for real x >= 0: about log(2 pi x) / 2.
double log_factorial_excess(double x);
/// x log(x / mean) + mean - x
double deviance(double x, double mean);
/// log(1 + x) - x
double log1pmx(double x);
/// exp(x) - 1 - x
double expm1mx(double x);
/// log(1 - exp(x)) for x <= 0
double log1mexp(double x);
/// log(1 + exp(x))
double softplus(double x);
double logistic(double x);
double digamma(double x);
double trigamma(double x);

}  // namespace bayes
