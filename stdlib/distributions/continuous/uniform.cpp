#include "stdlib/distributions/scalar_family.h"

namespace bayes {
namespace {

struct Uniform {
  Expr lower, upper;

  Support support() const { return {lower, upper}; }
  Expr log_pdf(const Expr& /*point*/) const { return -log(upper - lower); }
  Expr log_cdf(const Expr& x) const { return log((x - lower) / (upper - lower)); }
  Expr log_sf(const Expr& x) const { return log((upper - x) / (upper - lower)); }
  Expr log_between(const Expr& from, const Expr& to) const {
    return log((min(to, upper) - max(from, lower)) / (upper - lower));
  }
  Expr quantile(const Expr& p) const { return lower + p * (upper - lower); }
  Expr mean() const { return (lower + upper) / 2; }
  Expr variance() const { return square(upper - lower) / 12; }
  Requirement requirement() const { return {less(lower, upper), "upper", "must be above lower", upper}; }
};

}  // namespace

extern constinit const ScalarFamily kUniform(formulas_of<Uniform>(), {Domain::Real, Domain::Real},
                                             {.name = "Uniform",
                                              .group = "continuous",
                                              .parameters = "lower, upper",
                                              .summary = "Every value in a range is equally likely.",
                                              .formula = "1 / (upper - lower) for lower <= x <= upper",
                                              .example = "theta ~ Uniform(0, 1)"});

}  // namespace bayes
