#include "runtime/quadrature/cubature/tilt.h"

#include <doctest/doctest.h>

#include <random>

#include "runtime/quadrature/cubature/sobol.h"
#include "stdlib/math/gaussian.h"

namespace bayes::test {

TEST_CASE("a tilt recovers a cubic, and its mean along a direction") {
  constexpr std::size_t kCount = 4096;
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  std::vector<double> z(3 * kCount);
  for (double& value : z) value = normal(random);
  std::vector<double> weights(kCount);
  for (std::size_t i = 0; i < kCount; ++i) {
    const double a = z[i];
    const double b = z[kCount + i];
    weights[i] = 1 + 0.1 * a * b + 0.05 * (a * a - 1) * b + 0.02 * a * b * z[2 * kCount + i];
  }
  const Tilt tilt(z, std::vector(kCount, 1.0), weights);
  std::vector<double> fitted(kCount);
  tilt.evaluate(z.data(), kCount, fitted.data());
  for (std::size_t i = 0; i < kCount; ++i)
    REQUIRE(1 + fitted[i] == doctest::Approx(weights[i]).epsilon(2e-3));

  // Given s = 0.6 a + 0.8 b, a is 0.6 s + 0.8 r and b is 0.8 s - 0.6 r, for a standard normal r.
  const double s = 2;
  const double mean_ab = 0.48 * s * s - 0.48;
  const double mean_aab = (0.36 * s * s + 0.64) * 0.8 * s - 2 * 0.6 * s * 0.8 * 0.6;
  CHECK(Tilt::sum(tilt.along(std::array{0.6, 0.8}), s) ==
        doctest::Approx(0.1 * mean_ab + 0.05 * (mean_aab - 0.8 * s)).epsilon(1e-3));
  // Given a = 1.5 and b = s, only the last term averages out.
  CHECK(Tilt::sum(tilt.along(std::array{0.0, 1.0}, 1.5), s) ==
        doctest::Approx(0.15 * s + 0.05 * 1.25 * s).epsilon(1e-3));
}

TEST_CASE("normal scores match the inverse cdf over the sequence's whole range") {
  std::vector<double> uniforms;
  for (int k = 0; k < 230; ++k) {
    const double tail = 0x1p-33 * std::pow(1.1, k);
    uniforms.insert(uniforms.end(), {tail, 1 - tail});
  }
  std::vector<double> scores = uniforms;
  to_normal_scores(scores);
  for (std::size_t i = 0; i < scores.size(); ++i)
    CHECK(std::abs(scores[i] - normal_quantile(uniforms[i])) < 1e-8);
}

}  // namespace bayes::test
