#include "stdlib/distributions/scalar_family.h"
#include "stdlib/math/beta_race.h"

namespace bayes {
namespace {

/// There are at most k successes when the (k + 1)th smallest of n uniform numbers exceeds the probability.
LogTails beta_binomial_tails(Shapes shapes, double k) {
  const double n = shapes[0];
  const double a = shapes[1];
  const double b = shapes[2];
  const auto summed =
      summed_tails(0, n, k, [&](double i) { return (n - i) / (i + 1) * (a + i) / (b + (n - i - 1)); });
  return summed ? *summed : beta_race({a, b}, {k + 1, n - k});
}

constexpr Standard::Numerics kStandardBetaBinomial{.support = kCounts, .tails = beta_binomial_tails};

struct BetaBinomial {
  Expr n, a, b;

  Support support() const { return {0.0, n}; }
  Expr log_pdf(const Expr& k) const { return log_beta_binomial_term(k, n - k, a, b); }
  Expr mean() const { return n * a / (a + b); }
  Expr variance() const { return mean() * (b / (a + b)) * ((a + b + n) / (a + b + 1)); }
  Standardised standardised() const { return {standard<kStandardBetaBinomial>(), {n, a, b}}; }
};

}  // namespace

extern constinit const ScalarFamily kBetaBinomial(
    formulas_of<BetaBinomial>(), {Domain::Count, Domain::Positive, Domain::Positive},
    {.name = "BetaBinomial",
     .group = "discrete",
     .parameters = "n, a, b",
     .summary = "The successes in n trials that share a probability drawn from Beta(a, b).",
     .formula = "C(n, k) B(a + k, b + n - k) / B(a, b) for k = 0, ..., n",
     .example = "heads ~ BetaBinomial(10, 9, 5)"});

}  // namespace bayes
