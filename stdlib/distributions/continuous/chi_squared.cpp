#include "stdlib/distributions/scalar_family.h"

namespace bayes {
namespace {

struct ChiSquared {
  Expr df;

  static Support support() { return {0.0, kInf}; }
  Expr log_pdf(const Expr& x) const { return make("Gamma", {df / 2, 0.5}).log_pdf(x); }
  Expr mean() const { return df; }
  Expr variance() const { return 2 * df; }
  Expr peak() const { return max(df - 2, 0.0); }
  Standardised standardised() const { return {standard<kStandardGamma>(), {df / 2}, 2.0}; }
};

}  // namespace

extern constinit const ScalarFamily kChiSquared(
    formulas_of<ChiSquared>(), {Domain::Positive},
    {.name = "ChiSquared",
     .group = "continuous",
     .parameters = "df",
     .summary = "The sum of df squared standard normal variables: Gamma(df / 2, 1 / 2).",
     .formula = "x^(df / 2 - 1) exp(-x / 2) / (2^(df / 2) Gamma(df / 2)) for x >= 0",
     .example = "v ~ ChiSquared(4)"});

}  // namespace bayes
