// Each rule against the plain integral of prior times likelihood.

#include <doctest/doctest.h>

#include <random>

#include "stdlib/conjugate/rule.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/tape.h"

namespace bayes {
namespace {

/// The tanh-sinh rule, with the line mapped to the unit interval where the range has no end.
double integral(const Expr& log_f, double lower, double upper) {
  constexpr double kStep = 1.0 / 128;
  std::vector<double> points;
  std::vector<double> weights;
  for (int k = -480; k <= 480; ++k) {
    const double u = std::sinh(k * kStep);
    const double share = 1 / (1 + std::exp(-2 * u));
    const auto [x, slope] = lower == -kInf  ? std::pair(std::sinh(u), std::cosh(u))
                            : upper == kInf ? std::pair(lower + std::exp(2 * u), 2 * std::exp(2 * u))
                                            : std::pair(lower + (upper - lower) * share,
                                                        2 * (upper - lower) * share * (1 - share));
    if (x <= lower || x >= upper) continue;
    points.push_back(x);
    weights.push_back(kStep * std::cosh(k * kStep) * slope);
  }
  const std::vector<double> values = Tape({&log_f, 1}, std::vector<VarId>{0}).run(points, points.size());
  double total = 0;
  for (std::size_t i = 0; i < values.size(); ++i) total += weights[i] * std::exp(values[i]);
  return total;
}

doctest::Approx near(double x) { return doctest::Approx(x).epsilon(1e-9); }

using Child = std::function<Distribution(const Expr&)>;

enum class Predictive { Closed, None };

/// Checks the evidence, the posterior density, and the predictive density at each of the data.
void check_rule(const Distribution& prior, const Child& child_of, const std::vector<double>& data,
                Predictive expected = Predictive::Closed) {
  const Expr x = Expr::variable(0, prior.bounds());
  const Distribution child = child_of(x);
  INFO(prior.describe(), " with ", child_of(0.5).describe());
  const Expr likelihood = sum(child.log_pdf(Expr::column(data)), data.size());
  const auto kernel = match_kernel(likelihood, x);
  REQUIRE(kernel);
  const auto update = conjugate_update(prior, *kernel);
  REQUIRE(update);

  const auto log_mass = [&](const Expr& log_f) {
    return std::log(integral(log_f, x.bounds().lower, x.bounds().upper));
  };
  const Expr joint = prior.log_pdf(x) + likelihood;
  const double log_evidence = log_mass(joint);
  CHECK((update->log_mass + kernel->constant).value() == near(log_evidence));
  for (const double point : {0.1, 0.45, 0.8})
    CHECK(update->posterior.log_pdf(point).value() ==
          near(substitute(joint, 0, point).value() - log_evidence));

  const auto predictive = conjugate_predictive(update->posterior, child, x);
  REQUIRE(predictive.has_value() == (expected == Predictive::Closed));
  if (!predictive) return;
  for (const double y : data)
    CHECK(predictive->log_pdf(y).value() == near(log_mass(joint + child.log_pdf(y)) - log_evidence));
}

/// Runs the body with a source of seeded numbers from 1 to 5.
void for_each_seed(const std::function<void(const std::function<double()>&)>& body) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    body([&] { return 1 + static_cast<double>(random() % 4000) / 1000; });
  }
}

/// Two priors of a family, and their mixture.
std::vector<Distribution> priors(std::string_view family, const std::function<double()>& draw) {
  const Distribution first = make(family, {draw(), draw()});
  const Distribution second = make(family, {draw(), draw()});
  return {first, second, make("Mixture", {draw(), draw()}, {first, second})};
}

}  // namespace

TEST_CASE("beta priors") {
  for_each_seed([](const auto& draw) {
    std::vector<Distribution> all = priors("Beta", draw);
    all.push_back(make("Uniform", {0.0, 1.0}));
    const std::vector<double> counts = {0, std::floor(draw()), std::floor(2 * draw())};
    for (const Distribution& prior : all) {
      check_rule(prior, [](const Expr& p) { return make("Bernoulli", {p}); }, {1, 0, 1, 1});
      check_rule(
          prior,
          [](const Expr& p) {
            return make("Binomial", {12.0, p});
          },
          counts);
      check_rule(
          prior, [](const Expr& p) { return make("Geometric", {p}); }, counts);
      check_rule(
          prior,
          [](const Expr& p) {
            return make("NegBinomial", {2.5, p});
          },
          counts);
    }
  });
}

TEST_CASE("gamma priors") {
  for_each_seed([](const auto& draw) {
    std::vector<Distribution> all = priors("Gamma", draw);
    all.push_back(make("Exponential", {draw()}));
    all.push_back(make("ChiSquared", {1 + draw()}));
    const double c = draw();
    const std::vector<double> data = {draw(), draw(), draw()};
    for (const Distribution& prior : all) {
      check_rule(prior, [=](const Expr& rate) { return make("Poisson", {c * rate}); }, {0, 3, 7});
      check_rule(
          prior, [=](const Expr& rate) { return make("Exponential", {rate / c}); }, data);
      check_rule(
          prior,
          [=](const Expr& rate) {
            return make("Gamma", {c, 2.0 * rate});
          },
          data);
      check_rule(
          prior,
          [=](const Expr& precision) {
            return make("Normal", {c, 2.0 / sqrt(precision)});
          },
          data);
    }
  });
}

TEST_CASE("inverse gamma priors") {
  for_each_seed([](const auto& draw) {
    const double c = draw();
    const std::vector<double> data = {draw(), draw(), draw()};
    for (const Distribution& prior : priors("InvGamma", draw)) {
      check_rule(
          prior,
          [=](const Expr& variance) {
            return make("Normal", {2.0, sqrt(c * variance)});
          },
          data);
      check_rule(
          prior, [=](const Expr& mean) { return make("Exponential", {c / mean}); }, data);
    }
  });
}

TEST_CASE("normal priors") {
  for_each_seed([](const auto& draw) {
    const double sd = 1 + draw();
    const std::vector<double> data = {draw(), draw(), draw()};
    for (const Distribution& prior : priors("Normal", draw)) {
      check_rule(
          prior,
          [=](const Expr& mean) {
            return make("Normal", {1.0 - 0.7 * mean, sd});
          },
          data);
      check_rule(
          prior,
          [=](const Expr& mean) {
            return make("LogNormal", {mean, sd});
          },
          data);
    }
  });
}

TEST_CASE("a Pareto prior, with the largest observation on either side of its minimum") {
  for_each_seed([](const auto& draw) {
    const Distribution prior = make("Pareto", {draw(), draw()});
    const double largest = draw();
    const double least = std::max(largest, prior.args[0].value());
    const Expr x = Expr::variable(0, prior.bounds());
    const Expr joint = prior.log_pdf(x) - 3.0 * log(x);
    const double evidence = integral(joint, least, kInf);
    const Update update = conjugate_update(prior, {.log = -3.0, .lower = largest}).value();
    CHECK(update.log_mass.value() == near(std::log(evidence)));
    CHECK(update.posterior.log_pdf(6.0).value() ==
          near(substitute(joint, 0, 6.0).value() - std::log(evidence)));
    const Distribution predictive =
        conjugate_predictive(update.posterior, make("Uniform", {0.0, x}), x).value();
    for (const double y : {0.5, 7.0})
      CHECK(predictive.log_pdf(y).value() ==
            near(std::log(integral(joint - log(x), std::max(least, y), kInf) / evidence)));
  });
}

TEST_CASE("a spike is weighed by the likelihood at its point") {
  const Distribution prior = make("Mixture", {1.0, 3.0}, {make("Point", {0.5}), make("Beta", {1.0, 1.0})});
  const Update update = conjugate_update(prior, {.log = 3.0, .log1m = 1.0}).value();
  const double spike = 0.25 / 16;
  const double slab = 0.75 / 20;
  CHECK(update.log_mass.value() == near(std::log(spike + slab)));
  CHECK(update.posterior.args[0].value() == near(spike / (spike + slab)));
}

TEST_CASE("a likelihood that would leave the family is declined") {
  const Expr p = Expr::variable(0, Bounds::open(0, 1));
  CHECK_FALSE(match_kernel(make("Binomial", {10.0, 0.1 + 0.8 * p}).log_pdf(3.0), p));
  CHECK_FALSE(conjugate_update(make("Beta", {2.0, 2.0}), {.linear = -1.0, .log = 3.0}));
  CHECK_FALSE(conjugate_update(make("Gamma", {2.0, 2.0}), {.log = -1.0, .lower = 3.0}));
  CHECK_FALSE(conjugate_predictive(make("Beta", {2.0, 2.0}), make("Bernoulli", {p / 2.0}), p));
}

}  // namespace bayes
