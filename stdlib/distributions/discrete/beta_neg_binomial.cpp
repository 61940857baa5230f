#include "stdlib/distributions/scalar_family.h"
#include "stdlib/math/beta_race.h"

namespace bayes {
namespace {

LogTails beta_neg_binomial_tails(Shapes shapes, double k) {
  if (k < 0) return LogTails::below_support();
  return k == kInf ? LogTails::above_support() : beta_race({shapes[0], k + 1}, {shapes[1], shapes[2]});
}

constexpr Standard::Numerics kStandardBetaNegBinomial{.support = kCounts, .tails = beta_neg_binomial_tails};

struct BetaNegBinomial {
  Expr size, a, b;

  static Support support() { return {0.0, kInf}; }
  Expr log_pdf(const Expr& k) const { return log_beta_binomial_term(size, k, a, b) - log1p(k / size); }
  Expr mean() const { return select(less(1.0, a), size * b / (a - 1), kInf); }
  Expr variance() const {
    return select(less(2.0, a), size * b * (size + a - 1) * (b + a - 1) / ((a - 2) * square(a - 1)), kInf);
  }
  Standardised standardised() const { return {standard<kStandardBetaNegBinomial>(), {size, a, b}}; }
};

}  // namespace

extern constinit const ScalarFamily kBetaNegBinomial(
    formulas_of<BetaNegBinomial>(), {Domain::Positive, Domain::Positive, Domain::Positive},
    {.name = "BetaNegBinomial",
     .group = "discrete",
     .parameters = "size, a, b",
     .summary =
         "The failures before `size` successes, in trials that share a probability drawn from Beta(a, b).",
     .formula = "Gamma(size + k) / (Gamma(size) k!) B(a + size, b + k) / B(a, b) for k = 0, 1, ...",
     .example = "misses ~ BetaNegBinomial(1, 7, 14)"});

}  // namespace bayes
