#include "stdlib/distributions/scalar_family.h"

namespace bayes {
namespace {

struct Laplace {
  Expr location, scale;

  static Support support() { return {-kInf, kInf}; }
  Expr log_pdf(const Expr& x) const { return -(abs(x - location) / scale) - log(2 * scale); }
  Expr log_cdf(const Expr& x) const { return log_below(z(x)); }
  Expr log_sf(const Expr& x) const { return log_below(-z(x)); }
  Expr quantile(const Expr& p) const {
    return location + scale * select(less(p, 0.5), log(2 * p), -log(2 * (1 - p)));
  }
  Expr mean() const { return location; }
  Expr variance() const { return 2 * square(scale); }
  Expr peak() const { return location; }

  Expr z(const Expr& x) const { return (x - location) / scale; }
  static Expr log_below(const Expr& u) {
    return select(less(u, 0.0), u - log(Expr(2.0)), log1m(0.5 * exp(-u)));
  }
};

}  // namespace

extern constinit const ScalarFamily kLaplace(
    formulas_of<Laplace>(), {Domain::Real, Domain::Positive},
    {.name = "Laplace",
     .group = "continuous",
     .parameters = "location, scale",
     .summary = "Two exponential tails back to back: errors for which the median is the natural estimate.",
     .formula = "exp(-|x - location| / scale) / (2 scale)",
     .example = "y ~ Laplace(0, 1)"});

}  // namespace bayes
