#include "stdlib/distributions/scalar_family.h"

namespace bayes {
namespace {

struct Lomax {
  Expr shape, scale;

  static Support support() { return {0.0, kInf}; }
  Expr log_pdf(const Expr& x) const { return log(shape) - log(scale) - (shape + 1) * log1p(x / scale); }
  Expr log_cdf(const Expr& x) const { return log1mexp(log_sf(x)); }
  Expr log_sf(const Expr& x) const { return -(shape * log1p(x / scale)); }
  Expr quantile(const Expr& p) const { return scale * expm1(-log1m(p) / shape); }
  Expr mean() const { return select(less(1.0, shape), scale / (shape - 1), kInf); }
  Expr variance() const {
    return select(less(2.0, shape), square(scale / (shape - 1)) * shape / (shape - 2), kInf);
  }
  static Expr peak() { return 0.0; }
};

}  // namespace

extern constinit const ScalarFamily kLomax(
    formulas_of<Lomax>(), {Domain::Positive, Domain::Positive},
    {.name = "Lomax",
     .group = "continuous",
     .parameters = "shape, scale",
     .summary = "An exponential wait whose rate is Gamma(shape, scale): a power law that starts at 0.",
     .formula = "(shape / scale) (1 + x / scale)^(-shape - 1) for x >= 0",
     .example = "wait ~ Lomax(3, 100)"});

}  // namespace bayes
