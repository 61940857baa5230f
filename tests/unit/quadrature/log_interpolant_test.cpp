#include "runtime/quadrature/log_interpolant.h"

#include <doctest/doctest.h>

#include <numbers>
#include <random>

namespace bayes {
namespace {

/// Two normals. The first is standard.
struct Pair {
  double share;
  double mean;
  double sd;

  void operator()(std::span<const double> x, double* log_values, double* errors) const {
    const auto bell = [](double z) { return std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi); };
    for (std::size_t i = 0; i < x.size(); ++i) {
      log_values[i] = std::log((1 - share) * bell(x[i]) + share * bell((x[i] - mean) / sd) / sd);
      errors[i] = 0;
    }
  }

  [[nodiscard]] double cdf(double x) const {
    const auto below = [](double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; };
    return (1 - share) * below(x) + share * below((x - mean) / sd);
  }
};

}  // namespace

TEST_CASE("an interpolated density has the cdf of the true one") {
  constexpr double kTolerance = 2e-8;
  std::mt19937 random(3);
  const auto uniform = [&] { return static_cast<double>(random() % 1000) / 1000; };
  for (int round = 0; round < 40; ++round) {
    const Pair pair{uniform(), 2 * uniform(), 1 + uniform()};
    const auto interpolant = LogInterpolant::of_density(pair, uniform(), 0.7 + uniform(), kTolerance);
    REQUIRE(interpolant);
    double below = 0;
    for (const Panel& panel : interpolant.value().integral(kTolerance / 4).panels) {
      below += std::exp(panel.log_mass);
      CHECK(std::abs(below - pair.cdf(panel.upper)) <= kTolerance);
    }
  }
}

TEST_CASE("a density with a needle on it is not interpolated") {
  CHECK_FALSE(LogInterpolant::of_density(Pair{0.5, 0, 1e-4}, 0, 1, 2e-8));
}

}  // namespace bayes
