#include <doctest/doctest.h>

#include <numbers>

#include "runtime/marginal/cdf_slope.h"
#include "runtime/marginal/distance.h"
#include "runtime/marginal/intervals.h"

namespace bayes {
namespace {

/// The normal quantiles at 0.975 and 0.95.
constexpr double kZ975 = 1.959963984540054;
constexpr double kZ95 = 1.6448536269514722;

void check(Estimate got, double wanted, double claim = 1e-10) {
  INFO(got.value, " is off ", wanted, " by ", got.value - wanted, ", claiming ", got.error);
  CHECK(std::abs(got.value - wanted) <= got.error + 1e-14 * std::abs(wanted));
  CHECK(got.error <= claim);
}

void check(const CredibleInterval& got, double lower, double upper, double mass, double claim = 1e-10) {
  check(got.lower, lower, claim);
  check(got.upper, upper, claim);
  check(got.mass, mass, claim);
}

MarginalPtr closed(std::string_view name, std::vector<Expr> args, std::vector<Distribution> parts = {}) {
  return closed_marginal(make(name, std::move(args), std::move(parts)));
}

/// Another marginal as quadrature might give it: with noise, and no knowledge of its shape.
class Noisy final : public Marginal {
 public:
  explicit Noisy(MarginalPtr exact) : exact_(std::move(exact)) {}
  Tails tails(double x) const override {
    return {blur(exact_->tails(x).lower, x), blur(exact_->tails(x).upper, x)};
  }
  Estimate density(double x) const override { return blur(exact_->density(x), x); }
  Bounds support() const override { return exact_->support(); }
  bool has_density() const override { return true; }

 private:
  static Estimate blur(Estimate y, double x) {
    return {y.value * (1 + 5e-10 * std::sin(1e6 * x)), 1e-9 * y.value, 1};
  }
  MarginalPtr exact_;
};

TEST_CASE("equal-tailed intervals") {
  check(equal_tailed(*closed("Beta", {9.0, 5.0}), 0.95), 0.385738338249295, 0.861420661109839, 0.95, 1e-13);
  check(equal_tailed(*closed("Binomial", {10.0, 0.5}), 0.9), 2, 8, 1002.0 / 1024);
  check(equal_tailed(Noisy(closed("Normal", {1e4, 2.0})), 0.95), 1e4 - 2 * kZ975, 1e4 + 2 * kZ975, 0.95,
        1e-8);
}

TEST_CASE("a discrete quantile is the smallest value whose cdf reaches p, ties included") {
  check(closed("BetaBinomial", {9.0, 1.0, 1.0})->quantile(0.5), 4, 0);
  check(closed("DiscreteUniform", {1.0, 10.0})->quantile(0.3), 3, 0);
  check(atomic_marginal({{2.5, {0.25}}, {-1, {0.5}}, {7, {0.25}}})->quantile(0.75), 2.5, 0);
  check(closed("Binomial", {50.0, 1.0})->quantile(0.49), 50, 0);
}

TEST_CASE("a quantile in a gap between modes admits that it is ill-determined") {
  const Estimate median =
      closed("Mixture", {1.0, 1.0}, {make("Normal", {-20.0, 1.0}), make("Normal", {20.0, 1.0})})
          ->quantile(0.5);
  CHECK(std::abs(median.value) <= median.error);
  CHECK(median.error > 1);
}

TEST_CASE("a highest-density set may end at the support, or come in pieces") {
  check(highest_density(*closed("Exponential", {2.0}), 0.9).pieces.at(0), 0, std::log(10.0) / 2, 0.9);
  const double edge = std::pow(std::sin(std::numbers::pi / 8), 2);
  const DensestSet poles = highest_density(*closed("Beta", {0.5, 0.5}), 0.5);
  REQUIRE(poles.pieces.size() == 2);
  check(poles.pieces[0], 0, edge, 0.25);
  check(poles.pieces[1], 1 - edge, 1, 0.25);
  const MarginalPtr twins =
      closed("Mixture", {1.0, 1.0}, {make("Normal", {0.0, 1.0}), make("Normal", {40.0, 1.0})});
  for (const MarginalPtr& marginal : {twins, MarginalPtr(std::make_shared<Noisy>(twins))}) {
    const DensestSet set = highest_density(*marginal, 0.9);
    REQUIRE(set.pieces.size() == 2);
    check(set.pieces[1], 40 - kZ95, 40 + kZ95, 0.45, 1e-7);
  }
}

TEST_CASE("atoms are taken first") {
  const MarginalPtr spike = closed("Mixture", {0.5, 0.5}, {make("Point", {0.0}), make("Normal", {1.0, 1.0})});
  const DensestSet set = highest_density(*spike, 0.95);
  REQUIRE(set.pieces.size() == 2);
  check(set.pieces[0], 1 - kZ95, 1 + kZ95, 0.45);
  check(set.pieces[1], 0, 0, 0.5);
  check(spike->quantile(0.5), 0, 0);
  check(mode(*spike), 0, 0);
}

TEST_CASE("ties fill from the left") {
  const MarginalPtr step =
      closed("Mixture", {0.8, 0.2}, {make("Uniform", {0.0, 8.0}), make("Uniform", {6.0, 7.0})});
  const DensestSet set = highest_density(*step, 0.5);
  CHECK(set.tied);
  REQUIRE(set.pieces.size() == 2);
  check(set.pieces[0], 0, 2, 0.2);
  check(set.pieces[1], 6, 7, 0.3);
  check(highest_density(Noisy(closed("Uniform", {0.0, 2.0})), 0.75).pieces.at(0), 0, 1.5, 0.75, 1e-7);
  const DensestSet coin = highest_density(*closed("Binomial", {10.0, 0.5}), 0.9);
  CHECK(coin.tied);
  check(coin.pieces.at(0), 2, 7, 957.0 / 1024);
}

TEST_CASE("bisection finds the same run of integers as listing them") {
  const MarginalPtr wide = closed("NegBinomial", {3.0, 5e-4});
  const CredibleInterval listed = highest_density(*atomic_marginal(list_atoms(*wide)), 0.9).pieces.at(0);
  check(highest_density(*wide, 0.9).pieces.at(0), listed.lower.value, listed.upper.value, listed.mass.value);
  check(mode(*closed("Poisson", {1e9 + 0.5})), 1e9, 0);
}

TEST_CASE("modes: smooth, on a kink, at an edge and flat") {
  check(mode(Noisy(closed("Gamma", {8.0, 5.0}))), 1.4, 5e-7);
  check(mode(Noisy(closed("Laplace", {0.9, 1.0}))), 0.9, 1e-7);
  check(mode(Noisy(closed("Exponential", {1.0}))), 0, 1e-7);
  check(mode(Noisy(closed("HalfNormal", {1.0}))), 0, 5e-6);
  check(mode(*closed("Uniform", {2.0, 3.0})), 2, 0);
  check(mode(*closed("Mixture", {0.9, 0.1}, {make("Normal", {0.0, 1.0}), make("Normal", {30.0, 0.01})})), 30);
}

TEST_CASE("a monotone map carries tails, density, quantiles and atoms") {
  const Expr x = Expr::variable(0, Bounds::open(0, kInf));
  const MarginalPtr mapped = mapped_marginal(closed("Gamma", {4.0, 3.0}), 0, 1 / x, 1 / x, false);
  const MarginalPtr known = closed("InvGamma", {4.0, 3.0});
  check(mapped->tails(2).upper, known->tails(2).upper.value);
  check(mapped->density(2), known->density(2).value);
  for (const double p : {1e-20, 0.3}) check(mapped->quantile(p), known->quantile(p).value);
  check(mode(*mapped), 0.6);

  const Expr k = Expr::variable(0, Bounds::whole(-kInf, kInf));
  const MarginalPtr share =
      mapped_marginal(closed("Binomial", {3.0, 0.5}), 0, 1 - k / 3, 3 - 3 * Expr::variable(0, {}), false);
  check(share->tails(1 - 1.0 / 3).lower, 7.0 / 8);
  check(share->probability(1 - 1.0 / 3), 3.0 / 8);
  check(share->quantile(0.5), 1.0 / 3);
}

TEST_CASE("total variation between two normals") {
  check(total_variation(*closed("Normal", {0.0, 1.0}), *closed("Normal", {2 * kZ95, 1.0})), 0.9, 1e-8);
}

TEST_CASE("folding a normal gives its distance from 0") {
  const MarginalPtr distance = folded_marginal(closed("Normal", {0.0, 2.0}));
  check(distance->quantile(0.95), 2 * kZ975, 1e-9);
  check(distance->tails(2 * kZ95).upper, 0.1);
  check(distance->density(2), std::exp(-0.5) / std::sqrt(2 * std::numbers::pi));
}

TEST_CASE("the slope of a cdf is right on either side of a jump in the density") {
  // The density is exp(x) / 2 below 0, and 2 exp(-4 x) above.
  const auto cdf = [](double x) { return x < 0 ? std::exp(x) / 2 : 1 - std::exp(-4 * x) / 2; };
  const auto mass = [&](double from, double to) { return Estimate{cdf(to) - cdf(from), 2e-16}; };
  for (const double x : {-0.5, -3e-3, -1e-4, 1e-4, 3e-3, 0.5})
    check(slope_of_cdf(mass, x, 0.01), x < 0 ? std::exp(x) / 2 : 2 * std::exp(-4 * x), 1e-5);
}

}  // namespace
}  // namespace bayes
