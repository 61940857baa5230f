#include "stdlib/distributions/scalar_family.h"

namespace bayes {
namespace {

struct Logistic {
  Expr location, scale;

  static Support support() { return {-kInf, kInf}; }
  Expr log_pdf(const Expr& x) const { return -softplus(z(x)) - softplus(-z(x)) - log(scale); }
  Expr log_cdf(const Expr& x) const { return -softplus(-z(x)); }
  Expr log_sf(const Expr& x) const { return -softplus(z(x)); }
  Expr log_between(const Expr& from, const Expr& to) const {
    return log_cdf(to) + log_sf(from) + log1mexp((from - to) / scale);
  }
  Expr quantile(const Expr& p) const { return location + scale * logit(p); }
  Expr mean() const { return location; }
  Expr variance() const { return square(pi() * scale) / 3; }
  Expr peak() const { return location; }

  Expr z(const Expr& x) const { return (x - location) / scale; }
};

}  // namespace

extern constinit const ScalarFamily kLogistic(
    formulas_of<Logistic>(), {Domain::Real, Domain::Positive},
    {.name = "Logistic",
     .group = "continuous",
     .parameters = "location, scale",
     .summary = "A bell with exponential tails, whose cdf is the logistic function.",
     .formula = "exp(-z) / (scale (1 + exp(-z))^2), with z = (x - location) / scale",
     .example = "y ~ Logistic(0, 1)"});

}  // namespace bayes
