#include "runtime/quadrature/cubature/sobol.h"

#include <numbers>
#include <numeric>
#include <set>

#include "stdlib/math/gaussian.h"
#include "tests/unit/quadrature/known.h"

namespace bayes::test {
namespace {

constexpr std::size_t kCount = 1024;

std::vector<double> coordinate(const Sobol& sobol, std::size_t axis, std::uint64_t scramble) {
  std::vector<double> x(kCount);
  sobol.fill(axis, scramble, 0, kCount, x.data());
  return x;
}

}  // namespace

TEST_CASE("each axis has one point in each of its equal strata") {
  const Sobol sobol(30);
  for (std::size_t axis = 0; axis < 30; ++axis) {
    std::vector<double> x = coordinate(sobol, axis, axis % 3);
    std::ranges::sort(x);
    for (std::size_t i = 0; i < kCount; ++i) REQUIRE(std::floor(x[i] * kCount) == i);
    CHECK(x[0] > 0);
  }
}

TEST_CASE("the first two axes have one point in each box of every shape") {
  const Sobol sobol(2);
  const std::vector<double> x = coordinate(sobol, 0, 5);
  const std::vector<double> y = coordinate(sobol, 1, 5);
  for (int columns = 1; columns <= static_cast<int>(kCount); columns *= 2) {
    std::set<std::pair<int, int>> boxes;
    for (std::size_t i = 0; i < kCount; ++i) boxes.emplace(x[i] * columns, y[i] * kCount / columns);
    CHECK(boxes.size() == kCount);
  }
}

TEST_CASE("the sequence can be taken up at any point") {
  const Sobol sobol(4);
  std::vector<double> part(100);
  sobol.fill(3, 7, 37, part.size(), part.data());
  CHECK(std::equal(part.begin(), part.end(), coordinate(sobol, 3, 7).begin() + 37));
}

TEST_CASE("the spread of the scrambles covers the error, which beats random points") {
  constexpr std::size_t kAxes = 8;
  const Sobol sobol(kAxes);
  double total = 0;
  double squares = 0;
  for (std::size_t scramble = 0; scramble < kScrambles; ++scramble) {
    std::vector<double> products(kCount, 1);
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      const std::vector<double> x = coordinate(sobol, axis, scramble);
      for (std::size_t i = 0; i < kCount; ++i) products[i] *= 0.75 + x[i] / 2;
    }
    const double mean = std::accumulate(products.begin(), products.end(), 0.0) / kCount;
    total += mean;
    squares += mean * mean;
  }
  const double mean = total / kScrambles;
  const double error = kScrambleBound * std::sqrt((squares / kScrambles - mean * mean) / (kScrambles - 1));
  const double random_error =
      kScrambleBound * std::sqrt((std::pow(1 + 1.0 / 48, kAxes) - 1) / (kCount * kScrambles));
  check_covers({mean, error}, 1, random_error / 10);
}

TEST_CASE("normal scores invert the normal cdf") {
  for (const double p : {1e-10, 1e-4, 0.025, 0.3, 0.5, 0.9, 0.9999})
    CHECK(std::erfc(-normal_quantile(p) / std::numbers::sqrt2) / 2 / p == doctest::Approx(1).epsilon(1e-12));
}

}  // namespace bayes::test
