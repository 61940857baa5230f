#include "stdlib/distributions/scalar_family.h"

namespace bayes {
namespace {

struct Geometric {
  Expr p;

  static Support support() { return {0.0, kInf}; }
  Expr log_pdf(const Expr& k) const { return log(p) + weigh(k, log1m(p)); }
  Expr log_cdf(const Expr& k) const { return log1mexp(log_sf(k)); }
  Expr log_sf(const Expr& k) const { return (k + 1) * log1m(p); }
  Expr mean() const { return (1 - p) / p; }
  Expr variance() const { return mean() / p; }
};

}  // namespace

extern constinit const ScalarFamily kGeometric(formulas_of<Geometric>(), {Domain::PositiveProbability},
                                               {.name = "Geometric",
                                                .group = "discrete",
                                                .parameters = "p",
                                                .summary = "The number of failures before the first success.",
                                                .formula = "p (1 - p)^k for k = 0, 1, ...",
                                                .example = "misses ~ Geometric(0.2)"});

}  // namespace bayes
