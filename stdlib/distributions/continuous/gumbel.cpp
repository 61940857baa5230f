#include "stdlib/distributions/scalar_family.h"

namespace bayes {
namespace {

struct Gumbel {
  Expr location, scale;

  static Support support() { return {-kInf, kInf}; }
  Expr log_pdf(const Expr& x) const { return -z(x) - exp(-z(x)) - log(scale); }
  Expr log_cdf(const Expr& x) const { return -exp(-z(x)); }
  Expr log_sf(const Expr& x) const { return log1mexp_of_exp(-z(x)); }
  Expr quantile(const Expr& p) const { return location - scale * log(-log(p)); }
  Expr mean() const { return location + scale * Estimate{0.577215664901532861, 0.25 * kEpsilon}; }
  Expr variance() const { return square(pi() * scale) / 6; }
  Expr peak() const { return location; }

  Expr z(const Expr& x) const { return (x - location) / scale; }
};

}  // namespace

extern constinit const ScalarFamily kGumbel(
    formulas_of<Gumbel>(), {Domain::Real, Domain::Positive},
    {.name = "Gumbel",
     .group = "continuous",
     .parameters = "location, scale",
     .summary = "The largest of many values, such as a year's highest flood.",
     .formula = "exp(-z - exp(-z)) / scale, with z = (x - location) / scale",
     .example = "flood ~ Gumbel(100, 20)"});

}  // namespace bayes
