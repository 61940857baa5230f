#include "stdlib/distributions/scalar_family.h"

namespace bayes {
namespace {

struct Exponential {
  Expr rate;

  static Support support() { return {0.0, kInf}; }
  Expr log_pdf(const Expr& x) const { return log(rate) - rate * x; }
  Expr log_cdf(const Expr& x) const { return log1mexp(log_sf(x)); }
  Expr log_sf(const Expr& x) const { return -(rate * x); }
  /// A vague prior reaches rates too small for a double.
  Expr log_between(const Expr& lower, const Expr& upper) const {
    const Expr from = max(lower, 0.0);
    if (upper.is(kInf)) return log_sf(from);
    return log_sf(from) + log1mexp_of_exp(log(rate) + log(max(upper - from, 0.0)));
  }
  Expr quantile(const Expr& p) const { return -log1m(p) / rate; }
  Expr mean() const { return 1 / rate; }
  Expr variance() const { return square(1 / rate); }
  static Expr peak() { return 0.0; }
};

}  // namespace

extern constinit const ScalarFamily kExponential(
    formulas_of<Exponential>(), {Domain::Positive},
    {.name = "Exponential",
     .group = "continuous",
     .parameters = "rate",
     .summary = "The wait for an event that has a constant rate.",
     .formula = "rate exp(-rate x) for x >= 0",
     .example = "wait ~ Exponential(0.1)"});

}  // namespace bayes
