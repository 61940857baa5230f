#include "stdlib/distributions/scalar_family.h"

namespace bayes {
namespace {

struct Bernoulli {
  Expr p;

  static Support support() { return {0.0, 1.0}; }
  Expr log_pdf(const Expr& k) const { return weigh(k, log(p)) + weigh(1 - k, log1m(p)); }
  Expr log_cdf(const Expr& /*zero*/) const { return log1m(p); }
  Expr log_sf(const Expr& /*zero*/) const { return log(p); }
  Expr mean() const { return p; }
  Expr variance() const { return p * (1 - p); }
};

}  // namespace

extern constinit const ScalarFamily kBernoulli(formulas_of<Bernoulli>(), {Domain::Probability},
                                               {.name = "Bernoulli",
                                                .group = "discrete",
                                                .parameters = "p",
                                                .summary = "One trial: 1 for a success and 0 for a failure.",
                                                .formula = "p^k (1 - p)^(1 - k) for k = 0, 1",
                                                .example = "hit ~ Bernoulli(0.3)"});

}  // namespace bayes
