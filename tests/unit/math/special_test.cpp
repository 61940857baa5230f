#include "stdlib/math/special.h"

#include <doctest/doctest.h>

#include "stdlib/math/beta_race.h"
#include "stdlib/math/gaussian.h"

namespace bayes {
namespace {

bool close(double got, double wanted) { return std::abs(got - wanted) <= 8 * kEpsilon * std::abs(wanted); }

TEST_CASE("special functions agree with mpmath") {
  CHECK(close(log_rising(5e+18, 500), 21527.984793163461));
  CHECK(close(log_rising(3, 1e-12), 9.227843350986645e-13));
  CHECK(std::abs(log_rising(0.001, 7) + 0.32605481226998667) <=
        7 * kEpsilon * (1 - std::log(0.001)));  // near a zero
  CHECK(close(log_rising(1000000.0, 0.5), 6.9077551539821371));
  CHECK(close(log_rising(25, -3.5), -10.932803537437158));
  CHECK(close(log_beta(0.01, 0.02), 5.0103133506979853));
  CHECK(close(log_beta(2, 1000000000000000.0), -69.077552789821368));
  CHECK(close(log_beta(1000000000.0, 3000000000.0), -2249340587.774087));
  CHECK(close(deviance(1000000000.0, 1000010000.0), 0.049999666669166644));
  CHECK(close(deviance(3, 40), 29.22919850366252));
  CHECK(close(deviance(1, 1e-310), 712.80137882815416));
  CHECK(close(log_factorial_excess(1), 1));
  CHECK(close(log_factorial_excess(12.5), 2.188468102391508));
  CHECK(close(log_factorial_excess(1000000000000000.0), 18.188326730660016));
  CHECK(close(digamma(1e-05), -100000.57719921567));
  CHECK(close(digamma(7.5), 1.9467574842460869));
  CHECK(close(digamma(-2.25), 4.1585835646579721));
  CHECK(close(trigamma(0.3), 12.245364546107732));
  CHECK(close(trigamma(100000000.0), 1.0000000049999999e-08));
  CHECK(close(log1mexp(-1e-20), -46.051701859880914));
  CHECK(close(log1mexp(-50), -1.9287498479639178e-22));
  CHECK(close(softplus(-50), 1.9287498479639178e-22));
  CHECK(close(softplus(800), 800));
  CHECK(close(log1pmx(1e-09), -4.9999999966666673e-19));
  CHECK(close(log1pmx(-0.45), -0.14783700075562045));
  CHECK(close(expm1mx(1e-09), 5.0000000016666674e-19));
  CHECK(close(expm1mx(-0.45), 0.087628151621773301));
  CHECK(close(normal_quantile(0.975), 1.9599639845400538));
  CHECK(close(normal_quantile(1e-300), -37.047096299361201));
}

TEST_CASE("a race against a power law has a closed form") {
  // U ~ Beta(k, 1) has the cdf x^k, so P(U < V) = E[V^k].
  for (const double k : {0.01, 1.0, 40.0, 1e7}) {
    for (const BetaShapes v : {BetaShapes{0.05, 0.3}, {9, 5}, {3, 1e4}, {1e12, 2e12}}) {
      const Estimate got = beta_race({k, 1}, v).lower;
      const double wanted = log_rising(v.a, k) - log_rising(v.a + v.b, k);
      INFO(k, " ", v.a, " ", v.b);
      CHECK(std::abs(got.value - wanted) <=
            got.error + 8 * kEpsilon * (1 + std::abs(log_rising(v.a + v.b, k))));
      CHECK(got.error <= 1e-11 * (1 - wanted));
    }
  }
}

}  // namespace
}  // namespace bayes
