#include "stdlib/distributions/scalar_family.h"

namespace bayes {
namespace {

struct Weibull {
  Expr shape, scale;

  static Support support() { return {0.0, kInf}; }
  Expr log_pdf(const Expr& x) const {
    return log(shape) - log(scale) + weigh(shape - 1, log(x) - log(scale)) + log_sf(x);
  }
  Expr log_cdf(const Expr& x) const { return log1mexp_of_exp(shape * (log(x) - log(scale))); }
  Expr log_sf(const Expr& x) const { return -exp(shape * (log(x) - log(scale))); }
  Expr quantile(const Expr& p) const { return scale * pow(-log1m(p), 1 / shape); }
  Expr mean() const { return scale * exp(log_rising(1.0, 1 / shape)); }
  Expr variance() const {
    return square(mean()) * expm1(log_rising(1.0, 2 / shape) - 2 * log_rising(1.0, 1 / shape));
  }
  Expr peak() const { return scale * pow(max(shape - 1, 0.0) / shape, 1 / shape); }
};

}  // namespace

extern constinit const ScalarFamily kWeibull(
    formulas_of<Weibull>(), {Domain::Positive, Domain::Positive},
    {.name = "Weibull",
     .group = "continuous",
     .parameters = "shape, scale",
     .summary = "A lifetime whose hazard rises (shape above 1) or falls (below 1) as a power of age.",
     .formula = "(shape / scale) (x / scale)^(shape - 1) exp(-(x / scale)^shape) for x >= 0",
     .example = "life ~ Weibull(1.5, 100)"});

}  // namespace bayes
