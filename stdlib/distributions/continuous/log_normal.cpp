#include "stdlib/distributions/scalar_family.h"

namespace bayes {
namespace {

struct LogNormal {
  Expr meanlog, sdlog;

  static constexpr bool kOpenBelow = true;
  static Support support() { return {0.0, kInf}; }
  Expr log_pdf(const Expr& x) const {
    return -0.5 * square((log(x) - meanlog) / sdlog) - log(x) - log(sdlog) - log_sqrt_two_pi();
  }
  Expr mean() const { return exp(meanlog + square(sdlog) / 2); }
  Expr variance() const { return expm1(square(sdlog)) * exp(2 * meanlog + square(sdlog)); }
  Expr peak() const { return exp(meanlog - square(sdlog)); }
  Standardised standardised() const { return {standard<kStandardNormal>(), {}, sdlog, meanlog, true}; }
};

}  // namespace

extern constinit const ScalarFamily kLogNormal(
    formulas_of<LogNormal>(), {Domain::Real, Domain::Positive},
    {.name = "LogNormal",
     .group = "continuous",
     .parameters = "meanlog, sdlog",
     .summary = "A positive quantity whose logarithm is normal: a product of many small effects.",
     .formula = "exp(-((log(x) - meanlog) / sdlog)^2 / 2) / (x sdlog sqrt(2 pi)) for x > 0",
     .example = "size ~ LogNormal(0, 0.5)"});

}  // namespace bayes
