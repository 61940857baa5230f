#include "stdlib/distributions/scalar_family.h"

namespace bayes {
namespace {

struct HalfCauchy {
  Expr scale;

  static Support support() { return {0.0, kInf}; }
  Expr log_pdf(const Expr& x) const { return log(2 / pi()) - log1p(square(x / scale)) - log(scale); }
  static Expr mean() { return kInf; }
  static Expr variance() { return kInf; }
  static Expr peak() { return 0.0; }
  Standardised standardised() const { return {standard<kStandardHalfStudent>(), {1.0}, scale}; }
};

}  // namespace

extern constinit const ScalarFamily kHalfCauchy(
    formulas_of<HalfCauchy>(), {Domain::Positive},
    {.name = "HalfCauchy",
     .group = "continuous",
     .parameters = "scale",
     .summary = "The size of a Cauchy variable: a very permissive prior for a scale.",
     .formula = "2 / (pi scale (1 + (x / scale)^2)) for x >= 0",
     .example = "tau ~ HalfCauchy(5)"});

}  // namespace bayes
