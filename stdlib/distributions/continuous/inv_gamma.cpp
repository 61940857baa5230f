#include "stdlib/distributions/scalar_family.h"
#include "stdlib/math/incomplete.h"

namespace bayes {
namespace {

LogTails inv_gamma_tails(Shapes shapes, double z) {
  if (z <= 0) return LogTails::below_support();
  const double x = 1 / z;
  LogTails tails = gamma_tails(shapes[0], x).flipped();
  // The reciprocal's rounding, times a bound on the slope of the smaller tail.
  const double shift = 0.5 * kEpsilon * (std::abs(x - shapes[0]) + std::sqrt(shapes[0]) + 1);
  const double smaller = std::min(tails.lower.value, tails.upper.value);
  if (std::isinf(smaller)) return tails;
  for (Estimate* tail : {&tails.lower, &tails.upper}) tail->error += shift * std::exp(smaller - tail->value);
  return tails;
}

constexpr Standard::Numerics kStandardInvGamma{
    .support = kHalfLine, .tails = inv_gamma_tails, .guess = [](Shapes s, double p) {
      return 1 / kStandardGamma.guess(s, 1 - p);
    }};

struct InvGamma {
  Expr shape, scale;

  static constexpr bool kOpenBelow = true;
  static Support support() { return {0.0, kInf}; }
  Expr log_pdf(const Expr& x) const {
    if (is_large(shape, x * scale)) return log(shape) - log(x) + log_poisson_term(shape, scale / x);
    return shape * log(scale) - (shape + 1) * log(x) - scale / x - lgamma(shape);
  }
  Expr mean() const { return select(less(1.0, shape), scale / (shape - 1), kInf); }
  Expr variance() const { return select(less(2.0, shape), square(scale / (shape - 1)) / (shape - 2), kInf); }
  Expr peak() const { return scale / (shape + 1); }
  Standardised standardised() const { return {standard<kStandardInvGamma>(), {shape}, scale}; }
};

}  // namespace

extern constinit const ScalarFamily kInvGamma(
    formulas_of<InvGamma>(), {Domain::Positive, Domain::Positive},
    {.name = "InvGamma",
     .group = "continuous",
     .parameters = "shape, scale",
     .summary = "The reciprocal of a gamma variable: the conjugate prior of a normal variance.",
     .formula = "scale^shape x^(-shape - 1) exp(-scale / x) / Gamma(shape) for x > 0",
     .example = "v ~ InvGamma(2, 1)"});

}  // namespace bayes
