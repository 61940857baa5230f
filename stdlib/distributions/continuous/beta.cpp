#include "stdlib/distributions/scalar_family.h"
#include "stdlib/math/gaussian.h"
#include "stdlib/math/incomplete.h"
#include "stdlib/math/special.h"

namespace bayes {
namespace {

struct Beta {
  Expr a, b;

  static Support support() { return {0.0, 1.0}; }
  Expr log_pdf(const Expr& x) const {
    if (is_large(min(a, b), x) && min(a, b).bounds().lower >= 1)
      return log(a + b - 1) + log_binomial_term(a - 1, b - 1, x);
    return weigh(a - 1, log(x)) + weigh(b - 1, log1m(x)) - log_beta(a, b);
  }
  Expr mean() const { return a / (a + b); }
  Expr variance() const { return mean() * (b / (a + b)) / (a + b + 1); }
  Expr peak() const {
    const Expr rise = max(a - 1, 0.0);
    const Expr at_an_end = select(less(max(a, b), 1.0), kNaN, select(equal(a, b), kNaN, less(b, a)));
    return select(less(1.0, max(a, b)), rise / (rise + max(b - 1, 0.0)), at_an_end);
  }
  Standardised standardised() const { return {standard<kStandardBeta>(), {a, b}}; }
};

/// Abramowitz and Stegun 26.5.22, or the power law at a pole.
double guess_beta(Shapes shapes, double p) {
  const double a = shapes[0];
  const double b = shapes[1];
  if (std::min(a, b) < 1) {
    const double log_norm = log_beta(a, b);
    const double near_zero = std::exp((std::log(p * a) + log_norm) / a);
    return near_zero < (a + 1) / (a + b + 2) ? near_zero
                                             : -std::expm1((std::log((1 - p) * b) + log_norm) / b);
  }
  const double z = -normal_quantile(p);
  const double lambda = (z * z - 3) / 6;
  const double h = 2 / (1 / (2 * a - 1) + 1 / (2 * b - 1));
  const double w =
      z * std::sqrt(h + lambda) / h - (1 / (2 * b - 1) - 1 / (2 * a - 1)) * (lambda + 5.0 / 6 - 2 / (3 * h));
  return a / (a + b * std::exp(2 * w));
}

constexpr Standard::Numerics kLogOdds{
    .support = kRealLine, .tails = [](Shapes s, double t) { return beta_tails_at_logit(s[0], s[1], t); }};

}  // namespace

constinit const Standard::Numerics kStandardBeta{
    .support = {0, 1, true, true},
    .tails = [](Shapes s, double x) { return beta_tails(s[0], s[1], x); },
    .guess = guess_beta,
    .log_factor_at_zero = [](std::span<const Expr> s) { return -log(s[0]) - log_beta(s[0], s[1]); },
    .of_log_odds = standard<kLogOdds>};

extern constinit const ScalarFamily kBeta(
    formulas_of<Beta>(), {Domain::Positive, Domain::Positive},
    {.name = "Beta",
     .group = "continuous",
     .parameters = "a, b",
     .summary = "A proportion or a probability, as if a successes and b failures had been seen.",
     .formula = "x^(a - 1) (1 - x)^(b - 1) / B(a, b) for 0 <= x <= 1",
     .example = "theta ~ Beta(2, 2)"});

}  // namespace bayes
