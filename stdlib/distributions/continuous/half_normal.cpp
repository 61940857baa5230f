#include "stdlib/distributions/scalar_family.h"
#include "stdlib/math/gaussian.h"
#include "stdlib/math/special.h"

namespace bayes {
namespace {

LogTails half_normal_tails(Shapes /*none*/, double z) {
  if (z <= 0) return LogTails::below_support();
  if (z > 1) return LogTails::from_upper(normal_tails(z).upper + Estimate{kLogTwo, 0.25 * kEpsilon});
  const double log_lower = std::log(std::erf(z * std::sqrt(0.5)));
  return LogTails::from_lower({log_lower, kEpsilon * (3 - log_lower)});
}

constexpr Standard::Numerics kStandardHalfNormal{
    .support = kHalfLine, .tails = half_normal_tails, .guess = [](Shapes, double p) {
      return normal_quantile(0.5 + 0.5 * p);
    }};

struct HalfNormal {
  Expr scale;

  static Support support() { return {0.0, kInf}; }
  Expr log_pdf(const Expr& x) const { return 0.5 * log(2 / pi()) - 0.5 * square(x / scale) - log(scale); }
  Expr mean() const { return scale * sqrt(2 / pi()); }
  Expr variance() const { return square(scale) * (1 - 2 / pi()); }
  static Expr peak() { return 0.0; }
  Standardised standardised() const { return {standard<kStandardHalfNormal>(), {}, scale}; }
};

}  // namespace

extern constinit const ScalarFamily kHalfNormal(
    formulas_of<HalfNormal>(), {Domain::Positive},
    {.name = "HalfNormal",
     .group = "continuous",
     .parameters = "scale",
     .summary = "The size of a normal variable: a prior for a scale.",
     .formula = "sqrt(2 / pi) exp(-(x / scale)^2 / 2) / scale for x >= 0",
     .example = "sigma ~ HalfNormal(2)"});

}  // namespace bayes
