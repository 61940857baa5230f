#include "stdlib/distributions/scalar_family.h"
#include "stdlib/math/incomplete.h"

namespace bayes {
namespace {

double guess_beta_prime(Shapes shapes, double p) {
  const double share = kStandardBeta.guess(shapes, p);
  return share / (1 - share);
}

constexpr Standard::Numerics kStandardBetaPrime{
    .support = kHalfLine,
    .tails = [](Shapes s, double z) { return beta_tails_at_logit(s[0], s[1], std::log(std::max(z, 0.0))); },
    .guess = guess_beta_prime};

struct BetaPrime {
  Expr a, b, scale;

  static Support support() { return {0.0, kInf}; }
  Expr log_pdf(const Expr& x) const {
    const Expr z = x / scale;
    if (is_large(min(a, b), z)) return make("Beta", {a, b}).log_pdf(z / (1 + z)) - 2 * log1p(z) - log(scale);
    return weigh(a - 1, -log1p(1 / z)) - (b + 1) * log1p(z) - log(scale) - log_beta(a, b);
  }
  Expr mean() const { return select(less(1.0, b), scale * a / (b - 1), kInf); }
  Expr variance() const {
    return select(less(2.0, b), square(scale / (b - 1)) * a * (a + b - 1) / (b - 2), kInf);
  }
  Expr peak() const { return scale * max(a - 1, 0.0) / (b + 1); }
  Standardised standardised() const { return {standard<kStandardBetaPrime>(), {a, b}, scale}; }
};

}  // namespace

extern constinit const ScalarFamily kBetaPrime(
    formulas_of<BetaPrime>(), {Domain::Positive, Domain::Positive, Domain::Positive},
    {.name = "BetaPrime",
     .group = "continuous",
     .parameters = "a, b, scale",
     .summary = "The odds of a beta variable, scaled: a gamma variable whose rate is Gamma(b, scale).",
     .formula = "(x / scale)^(a - 1) (1 + x / scale)^(-a - b) / (scale B(a, b)) for x >= 0",
     .example = "odds ~ BetaPrime(2, 3, 1)"});

}  // namespace bayes
