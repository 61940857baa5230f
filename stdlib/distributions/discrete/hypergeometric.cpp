#include "stdlib/distributions/scalar_family.h"
#include "stdlib/math/beta_race.h"

namespace bayes {
namespace {

/// Give every ball a uniform score and draw the lowest. At most k successes are drawn when the
/// (draws - k)th failure comes before the (k + 1)th success.
LogTails hypergeometric_tails(Shapes shapes, double k) {
  const double successes = shapes[0];
  const double draws = shapes[2];
  const double spare = shapes[1] - draws;
  const auto summed = summed_tails(std::max(-spare, 0.0), std::min(draws, successes), k, [&](double i) {
    return (successes - i) / (i + 1) * (draws - i) / (spare + i + 1);
  });
  return summed ? *summed : beta_race({draws - k, spare + k + 1}, {k + 1, successes - k});
}

constexpr Standard::Numerics kStandardHypergeometric{.support = kCounts, .tails = hypergeometric_tails};

struct Hypergeometric {
  Expr successes, failures, draws;

  Support support() const { return {max(draws - failures, 0.0), min(draws, successes)}; }
  Expr log_pdf(const Expr& k) const {
    if (!is_large(min(draws, successes), total() + k)) {
      return log_choose(successes, k) + log_choose(failures, draws - k) - log_choose(total(), draws);
    }
    // The powers of any p cancel; this one keeps each term small.
    const Expr p = draws / max(total(), 1.0);
    return log_binomial_term(k, successes - k, p) + log_binomial_term(draws - k, failures - draws + k, p) -
           log_binomial_term(draws, total() - draws, p);
  }
  Expr mean() const { return draws * successes / max(total(), 1.0); }
  Expr variance() const {
    return mean() * failures / max(total(), 1.0) * (total() - draws) / max(total() - 1, 1.0);
  }
  Standardised standardised() const {
    return {standard<kStandardHypergeometric>(), {successes, failures, draws}};
  }
  Requirement requirement() const {
    return {less_equal(draws, total()), "draws", "must not exceed successes + failures", draws};
  }

  Expr total() const { return successes + failures; }
};

}  // namespace

extern constinit const ScalarFamily kHypergeometric(
    formulas_of<Hypergeometric>(), {Domain::Count, Domain::Count, Domain::Count},
    {.name = "Hypergeometric",
     .group = "discrete",
     .parameters = "successes, failures, draws",
     .summary = "The successes among draws without replacement from an urn.",
     .formula = "C(successes, k) C(failures, draws - k) / C(successes + failures, draws)",
     .example = "marked ~ Hypergeometric(20, 80, 25)"});

}  // namespace bayes
