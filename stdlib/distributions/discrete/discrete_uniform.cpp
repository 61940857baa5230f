#include "stdlib/distributions/scalar_family.h"

namespace bayes {
namespace {

struct DiscreteUniform {
  Expr lower, upper;

  Support support() const { return {lower, upper}; }
  Expr log_pdf(const Expr& /*point*/) const { return -log(count()); }
  Expr log_cdf(const Expr& k) const { return log((k - lower + 1) / count()); }
  Expr log_sf(const Expr& k) const { return log((upper - k) / count()); }
  Expr log_between(const Expr& from, const Expr& to) const {
    return log((min(floor(to), upper) - max(floor(from), lower - 1)) / count());
  }
  Expr mean() const { return (lower + upper) / 2; }
  Expr variance() const { return (upper - lower) * (count() + 1) / 12; }
  Requirement requirement() const {
    return {less_equal(lower, upper), "upper", "must not be below lower", upper};
  }

  Expr count() const { return upper - lower + 1; }
};

}  // namespace

extern constinit const ScalarFamily kDiscreteUniform(
    formulas_of<DiscreteUniform>(), {Domain::Whole, Domain::Whole},
    {.name = "DiscreteUniform",
     .group = "discrete",
     .parameters = "lower, upper",
     .summary = "Every whole number in a range is equally likely.",
     .formula = "1 / (upper - lower + 1) for k = lower, ..., upper",
     .example = "die ~ DiscreteUniform(1, 6)"});

}  // namespace bayes
