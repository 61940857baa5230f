#include "stdlib/distributions/scalar_family.h"

namespace bayes {
namespace {

LogTails cauchy_tails(Shapes /*none*/, double z) {
  if (std::isinf(z)) return z < 0 ? LogTails::below_support() : LogTails::above_support();
  const double log_outside = std::log(std::atan2(1, std::abs(z)) / std::atan2(1, 0));
  return symmetric_tails({log_outside, kEpsilon * (2 - log_outside)}, z);
}

constexpr Standard::Numerics kStandardCauchy{.support = kRealLine, .tails = cauchy_tails};

struct Cauchy {
  Expr location, scale;

  static Support support() { return {-kInf, kInf}; }
  Expr log_pdf(const Expr& x) const {
    return -log1p(square((x - location) / scale)) - log(scale) - log(pi());
  }
  Expr quantile(const Expr& p) const { return location + scale * cauchy_quantile(p); }
  static Expr mean() { return kNaN; }
  static Expr variance() { return kNaN; }
  Expr peak() const { return location; }
  Standardised standardised() const { return {standard<kStandardCauchy>(), {}, scale, location}; }
};

}  // namespace

extern constinit const ScalarFamily kCauchy(
    formulas_of<Cauchy>(), {Domain::Real, Domain::Positive},
    {.name = "Cauchy",
     .group = "continuous",
     .parameters = "location, scale",
     .summary = "A bell whose tails are so heavy that it has no mean.",
     .formula = "1 / (pi scale (1 + ((x - location) / scale)^2))",
     .example = "effect ~ Cauchy(0, 2.5)"});

}  // namespace bayes
