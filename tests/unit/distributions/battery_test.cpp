// Every scalar distribution must agree with itself: density, both tails, quantiles and moments.

#include <doctest/doctest.h>

#include <numbers>
#include <set>

#include "stdlib/distributions/catalogue.h"
#include "stdlib/distributions/family.h"
#include "stdlib/expr/tape.h"

namespace bayes {
namespace {

std::vector<Distribution> specimens() {
  const Distribution normal = make("Normal", {1.0, 2.0});
  const Distribution poisson = make("Poisson", {4.5});
  return {normal,
          poisson,
          make("Beta", {2.5, 4.0}),
          make("Beta", {0.6, 1.0}),
          make("Beta", {4e4, 9e4}),
          make("Gamma", {3.0, 2.0}),
          make("Gamma", {0.5, 1e-3}),
          make("Gamma", {5e4, 7.0}),
          make("Exponential", {0.4}),
          make("Uniform", {-1.0, 3.0}),
          make("LogUniform", {0.1, 20.0}),
          make("StudentT", {7.0, 1.0, 2.0}),
          make("Cauchy", {1.0, 2.0}),
          make("Laplace", {1.0, 2.0}),
          make("Logistic", {1.0, 2.0}),
          make("Gumbel", {1.0, 2.0}),
          make("LogNormal", {0.5, 0.7}),
          make("InvGamma", {8.0, 3.0}),
          make("InvGamma", {2e4, 3.0}),
          make("ChiSquared", {5.0}),
          make("Weibull", {1.7, 3.0}),
          make("Weibull", {0.6, 3.0}),
          make("Pareto", {2.0, 7.5}),
          make("Lomax", {7.5, 2.0}),
          make("BetaPrime", {2.0, 9.0, 3.0}),
          make("BetaPrime", {200.0, 900.0, 3.0}),
          make("HalfNormal", {2.0}),
          make("HalfCauchy", {2.0}),
          make("HalfStudentT", {7.0, 2.0}),
          make("Bernoulli", {0.3}),
          make("Binomial", {12.0, 0.3}),
          make("Binomial", {2e4, 0.01}),
          make("Poisson", {300.0}),
          make("Geometric", {0.2}),
          make("NegBinomial", {2.5, 0.4}),
          make("NegBinomial", {80.0, 0.6}),
          make("BetaBinomial", {10.0, 2.0, 3.0}),
          make("BetaBinomial", {500.0, 0.5, 3.0}),
          make("BetaNegBinomial", {2.5, 17.0, 14.0}),
          make("Hypergeometric", {20.0, 9.0, 12.0}),
          make("Hypergeometric", {600.0, 900.0, 700.0}),
          make("DiscreteUniform", {-2.0, 7.0}),
          make("Categorical", {2.0, 1.0, 4.0, -1.0, 0.0, 5.0}),
          make("Point", {3.0}),
          make("Truncated", {0.0, kInf}, {normal}),
          make("Truncated", {80.0, 90.0}, {normal}),
          make("Truncated", {-kInf, 0.0}, {make("Logistic", {1.0, 2.0})}),
          make("Truncated", {1.0, 3.0}, {make("Weibull", {2.0, 3.0})}),
          make("Truncated", {1.0, 7.5}, {poisson}),
          make("Mixture", {1.0, 3.0}, {normal, make("Logistic", {2.0, 1.0})}),
          make("Mixture", {0.3, 0.7}, {make("Point", {0.0}), poisson})};
}

/// Nodes with the probability that the density gives each.
struct Rule {
  std::vector<double> x;
  std::vector<double> mass;

  [[nodiscard]] double total(const std::function<double(double)>& f) const {
    double sum = 0;
    for (std::size_t i = 0; i < x.size(); ++i) sum += mass[i] * f(x[i]);
    return sum;
  }
};

/// Covers (lower, upper] by summing or by the tanh-sinh rule, with the density from the compiled tape.
Rule rule_for(const Distribution& d, double lower, double upper) {
  Rule rule;
  if (d.discrete()) {
    for (double k = lower + 1; k <= upper; ++k) rule.x.push_back(k);
    rule.mass.assign(rule.x.size(), 1);
  } else {
    constexpr double kStep = 1.0 / 16;
    for (double t = -3.5; t <= 3.5; t += kStep) {
      const double u = std::numbers::pi * std::sinh(t);
      rule.x.push_back(lower + (upper - lower) / (1 + std::exp(-u)));
      rule.mass.push_back((upper - lower) * kStep * std::numbers::pi * std::cosh(t) / (2 + 2 * std::cosh(u)));
    }
  }
  const Expr formula = d.log_pdf(Expr::variable(0, {}));
  const std::vector<double> logs = Tape(std::span(&formula, 1), std::vector{0}).run(rule.x, rule.x.size());
  for (std::size_t i = 0; i < logs.size(); ++i) rule.mass[i] *= std::exp(logs[i]);
  return rule;
}

/// Quantiles that cut the whole distribution into pieces, with a cut at the median.
std::vector<double> cuts_of(const Distribution& d) {
  std::vector<double> cuts;
  for (const double p : {1e-14, 1e-10, 1e-6, 1e-3, 0.1, 0.5, 0.9, 1 - 1e-3, 1 - 1e-6, 1 - 1e-10, 1 - 1e-15}) {
    cuts.push_back(d.quantile(p).value());
  }
  if (d.discrete()) cuts.front() -= 1;
  return cuts;
}

double probability(const Expr& log_probability) { return std::exp(log_probability.value()); }

TEST_CASE("the battery covers the catalogue") {
  std::set<std::string_view> covered = {"Dirichlet", "Multinomial"};
  for (const Distribution& d : specimens()) covered.insert(d.family->name());
  for (const CatalogueEntry* entry : catalogue())
    CHECK((entry->family == nullptr || covered.contains(entry->name)));
}

TEST_CASE("the density adds up to 1, and to the probability of each interval") {
  for (const Distribution& d : specimens()) {
    const std::vector<double> cuts = cuts_of(d);
    double whole = 0;
    for (std::size_t i = 1; i < cuts.size(); ++i) {
      INFO(d.describe(), " up to ", cuts[i]);
      const double mass = rule_for(d, cuts[i - 1], cuts[i]).total([](double) { return 1; });
      whole += mass;
      CHECK(std::abs(probability(d.log_between(cuts[i - 1], cuts[i])) - mass) <= 1e-9 * mass + 1e-12);
      CHECK(std::abs(probability(d.log_cdf(cuts[i])) - whole) <= 1e-9 * whole + 1e-12);
    }
    CHECK(std::abs(whole - 1) <= 1e-9);
  }
}

TEST_CASE("a quantile is where the cdf reaches p, in both tails") {
  for (const Distribution& d : specimens()) {
    for (const double p : {1e-30, 1e-9, 0.025, 0.45, 0.8, 1 - 1e-9}) {
      const Estimate x = d.quantile(p).estimate();
      INFO(d.describe(), " at ", p, ": ", x.value, " within ", x.error);
      const double step = d.discrete() ? 0 : x.error + kEpsilon * std::abs(x.value);
      const double before = d.discrete() ? x.value - 1 : x.value - step;
      const auto excess = [&](double at) {
        return p < 0.5 ? probability(d.log_cdf(at)) / p - 1 : 1 - probability(d.log_sf(at)) / (1 - p);
      };
      CHECK(excess(before) <= 1e-12);
      CHECK(excess(x.value + step) >= -1e-12);
      CHECK(x.error <= 1e-11 * (1 + std::abs(x.value)));
      CHECK(std::abs(probability(d.log_cdf(x.value)) + probability(d.log_sf(x.value)) - 1) <= 1e-12);
    }
  }
}

TEST_CASE("the moments and the peak belong to the density") {
  for (const Distribution& d : specimens()) {
    INFO(d.describe());
    const std::vector<double> cuts = cuts_of(d);
    if (const std::optional<Expr> peak = d.family->peak(d)) {
      const double nudge = 1e-3 * (cuts[6] - cuts[4]);
      for (const double x : {peak->value() - nudge, peak->value() + nudge})
        CHECK(d.log_pdf(x).value() < d.log_pdf(*peak).value());
    }
    if (!d.variance() || !std::isfinite(d.variance()->value())) continue;
    const double mean = d.mean()->value();
    double offset = 0;
    double variance = 0;
    for (std::size_t i = 1; i < cuts.size(); ++i) {
      const Rule rule = rule_for(d, cuts[i - 1], cuts[i]);
      offset += rule.total([&](double x) { return x - mean; });
      variance += rule.total([&](double x) { return (x - mean) * (x - mean); });
    }
    CHECK(std::abs(offset) <= 1e-8 * std::sqrt(variance));
    CHECK(std::abs(d.variance()->value() - variance) <= 1e-8 * variance);
  }
}

TEST_CASE("nothing lies outside the support") {
  for (const Distribution& d : specimens()) {
    INFO(d.describe());
    const double below = d.support().lower.value() - 0.5;
    const double above = d.support().upper.value() + 0.5;
    CHECK(d.log_pdf(below).value() == -kInf);
    CHECK(d.log_pdf(above).value() == -kInf);
    CHECK(d.log_cdf(below).value() == -kInf);
    CHECK(d.log_sf(above).value() == -kInf);
    CHECK(std::abs(d.log_sf(below).value()) <= 1e-15);
    if (d.discrete()) CHECK(d.log_pdf(d.quantile(0.5) + 0.5).value() == -kInf);
    for (const Requirement& needed : d.requirements()) CHECK(needed.holds.is(1));
  }
}

TEST_CASE("unknown arguments give the same formulas as known ones") {
  for (const Distribution& d : specimens()) {
    if (d.is("Categorical") || !d.parts.empty()) continue;
    std::vector<VarId> ids;
    std::vector<double> values;
    const Distribution unknown = d.map([&](const Expr& arg) {
      ids.push_back(static_cast<VarId>(ids.size()));
      values.push_back(arg.value());
      return Expr::variable(ids.back(), Bounds::open(arg.value() > 0 ? 0 : -kInf, kInf));
    });
    const double x = d.quantile(0.7).value();
    const auto formulas = [&](const Distribution& of) {
      return std::vector{of.log_pdf(x), of.log_cdf(x), of.log_sf(x), of.log_between(x - 1, x),
                         of.quantile(0.3)};
    };
    const std::vector<double> got = Tape(formulas(unknown), ids).run(values, 1);
    const std::vector<Expr> wanted = formulas(d);
    for (std::size_t i = 0; i < got.size(); ++i) {
      INFO(d.describe(), " formula ", i);
      CHECK((got[i] == wanted[i].value() || std::abs(got[i] - wanted[i].value()) <= 1e-9));
    }
  }
}

}  // namespace
}  // namespace bayes
