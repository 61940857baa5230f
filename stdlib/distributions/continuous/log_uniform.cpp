#include "stdlib/distributions/scalar_family.h"

namespace bayes {
namespace {

struct LogUniform {
  Expr lower, upper;

  Support support() const { return {lower, upper}; }
  Expr log_pdf(const Expr& x) const { return -log(x) - log(span()); }
  Expr log_cdf(const Expr& x) const { return log(log_ratio(x, lower) / span()); }
  Expr log_sf(const Expr& x) const { return log(log_ratio(upper, x) / span()); }
  Expr log_between(const Expr& from, const Expr& to) const {
    return log(log_ratio(min(to, upper), max(from, lower)) / span());
  }
  Expr quantile(const Expr& p) const { return lower * exp(p * span()); }
  Expr mean() const { return (upper - lower) / span(); }
  Expr variance() const { return mean() * ((lower + upper) / 2 - mean()); }
  Expr peak() const { return lower; }
  Requirement requirement() const { return {less(lower, upper), "upper", "must be above lower", upper}; }

  Expr span() const { return log_ratio(upper, lower); }
  static Expr log_ratio(const Expr& large, const Expr& small) { return log1p((large - small) / small); }
};

}  // namespace

extern constinit const ScalarFamily kLogUniform(
    formulas_of<LogUniform>(), {Domain::Positive, Domain::Positive},
    {.name = "LogUniform",
     .group = "continuous",
     .parameters = "lower, upper",
     .summary = "Every order of magnitude in a range is equally likely.",
     .formula = "1 / (x log(upper / lower)) for lower <= x <= upper",
     .example = "sigma ~ LogUniform(0.01, 100)"});

}  // namespace bayes
