#include "stdlib/distributions/scalar_family.h"
#include "stdlib/math/incomplete.h"

namespace bayes {
namespace {

LogTails binomial_tails(Shapes shapes, double k) {
  const double n = shapes[0];
  if (k < 0) return LogTails::below_support();
  return k >= n ? LogTails::above_support() : beta_tails(k + 1, n - k, shapes[1]).flipped();
}

constexpr Standard::Numerics kStandardBinomial{
    .support = kCounts, .tails = binomial_tails, .guess = [](Shapes s, double) { return s[0] * s[1]; }};

struct Binomial {
  Expr n, p;

  Support support() const { return {0.0, n}; }
  Expr log_pdf(const Expr& k) const {
    if (is_large(k.is_constant() ? min(k, n - k) : n, p + k)) return log_binomial_term(k, n - k, p);
    return log_choose(n, k) + weigh(k, log(p)) + weigh(n - k, log1m(p));
  }
  Expr mean() const { return n * p; }
  Expr variance() const { return n * p * (1 - p); }
  Standardised standardised() const { return {standard<kStandardBinomial>(), {n, p}}; }
};

}  // namespace

extern constinit const ScalarFamily kBinomial(formulas_of<Binomial>(), {Domain::Count, Domain::Probability},
                                              {.name = "Binomial",
                                               .alias = "Bin",
                                               .group = "discrete",
                                               .parameters = "n, p",
                                               .summary = "The number of successes in n independent trials.",
                                               .formula = "C(n, k) p^k (1 - p)^(n - k) for k = 0, ..., n",
                                               .example = "heads ~ Binomial(10, 0.5)"});

}  // namespace bayes
