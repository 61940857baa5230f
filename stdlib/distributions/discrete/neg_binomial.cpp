#include "stdlib/distributions/scalar_family.h"
#include "stdlib/math/incomplete.h"

namespace bayes {
namespace {

LogTails neg_binomial_tails(Shapes shapes, double k) {
  if (k < 0) return LogTails::below_support();
  return k == kInf ? LogTails::above_support() : beta_tails(shapes[0], k + 1, shapes[1]);
}

constexpr Standard::Numerics kStandardNegBinomial{
    .support = kCounts, .tails = neg_binomial_tails, .guess = [](Shapes s, double) {
      return s[0] * (1 - s[1]) / s[1];
    }};

struct NegBinomial {
  Expr size, p;

  static Support support() { return {0.0, kInf}; }
  Expr log_pdf(const Expr& k) const {
    if (is_large(min(k, size), p)) return log_binomial_term(size, k, p) - log1p(k / size);
    return -log(size + k) - log_beta(k + 1, size) + size * log(p) + weigh(k, log1m(p));
  }
  Expr mean() const { return size * (1 - p) / p; }
  Expr variance() const { return mean() / p; }
  Standardised standardised() const { return {standard<kStandardNegBinomial>(), {size, p}}; }
};

Distribution neg_binomial_from(const BoundArguments& given) {
  const Expr size = given.number("size");
  if (given.has("p")) return make("NegBinomial", {size, given.number("p")});
  const Expr mean = given.number("mean", Domain::NonNegative);
  // Through the logistic function, log(1 - p) keeps its digits however large the size becomes.
  const bool by_odds = !(size + mean).is_constant() && size.bounds().positive() && mean.bounds().positive();
  return make("NegBinomial", {size, by_odds ? logistic(log(size) - log(mean)) : size / (size + mean)});
}

}  // namespace

extern constinit const ScalarFamily kNegBinomial(
    formulas_of<NegBinomial>(), {Domain::Positive, Domain::PositiveProbability},
    {.name = "NegBinomial",
     .group = "discrete",
     .parameters = "size, p|mean",
     .summary = "The number of failures before `size` successes, or a count that varies more than a Poisson "
                "one. With mean=, p is size / (size + mean).",
     .formula = "Gamma(size + k) / (Gamma(size) k!) p^size (1 - p)^k for k = 0, 1, ...",
     .example = "count ~ NegBinomial(size=2, mean=5)",
     .convert = neg_binomial_from});

}  // namespace bayes
