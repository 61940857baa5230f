#include "stdlib/distributions/scalar_family.h"

namespace bayes {
namespace {

struct Pareto {
  Expr minimum, shape;

  Support support() const { return {minimum, kInf}; }
  Expr log_pdf(const Expr& x) const { return log(shape) + shape * (log(minimum) - log(x)) - log(x); }
  Expr log_cdf(const Expr& x) const { return log1mexp(log_sf(x)); }
  Expr log_sf(const Expr& x) const { return -(shape * log1p((x - minimum) / minimum)); }
  Expr quantile(const Expr& p) const { return minimum * exp(-log1m(p) / shape); }
  Expr mean() const { return select(less(1.0, shape), minimum * shape / (shape - 1), kInf); }
  Expr variance() const {
    return select(less(2.0, shape), square(minimum / (shape - 1)) * shape / (shape - 2), kInf);
  }
  Expr peak() const { return minimum; }
};

}  // namespace

extern constinit const ScalarFamily kPareto(
    formulas_of<Pareto>(), {Domain::Positive, Domain::Positive},
    {.name = "Pareto",
     .group = "continuous",
     .parameters = "minimum, shape",
     .summary = "A power law above a minimum: the conjugate prior of a uniform distribution's upper end.",
     .formula = "shape minimum^shape / x^(shape + 1) for x >= minimum",
     .example = "longest ~ Pareto(5, 2)"});

}  // namespace bayes
