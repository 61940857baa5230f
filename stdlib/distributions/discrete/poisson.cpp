#include "stdlib/distributions/scalar_family.h"
#include "stdlib/math/incomplete.h"

namespace bayes {
namespace {

LogTails poisson_tails(Shapes shapes, double k) {
  if (k < 0) return LogTails::below_support();
  return k == kInf ? LogTails::above_support() : gamma_tails(k + 1, shapes[0]).flipped();
}

constexpr Standard::Numerics kStandardPoisson{
    .support = kCounts, .tails = poisson_tails, .guess = [](Shapes s, double) { return s[0]; }};

struct Poisson {
  Expr rate;

  static Support support() { return {0.0, kInf}; }
  Expr log_pdf(const Expr& k) const {
    if (is_large(k.is_constant() ? k : rate, rate + k)) return log_poisson_term(k, rate);
    return weigh(k, log(rate)) - rate - lgamma(k + 1);
  }
  Expr mean() const { return rate; }
  Expr variance() const { return rate; }
  Standardised standardised() const { return {standard<kStandardPoisson>(), {rate}}; }
};

}  // namespace

extern constinit const ScalarFamily kPoisson(
    formulas_of<Poisson>(), {Domain::NonNegative},
    {.name = "Poisson",
     .alias = "Pois",
     .group = "discrete",
     .parameters = "rate",
     .summary = "The number of independent events, when `rate` are expected.",
     .formula = "rate^k exp(-rate) / k! for k = 0, 1, ...",
     .example = "count ~ Poisson(3)"});

}  // namespace bayes
