#include <numbers>

#include "runtime/quadrature/cubature/cubature.h"
#include "runtime/quadrature/lattice.h"
#include "runtime/quadrature/nested.h"
#include "runtime/quadrature/peak_search.h"
#include "tests/unit/quadrature/known.h"

namespace bayes::test {
namespace {

using std::numbers::pi;

Expr real(VarId id) { return Expr::variable(id, Bounds::open(-kInf, kInf)); }

std::vector<Axis> real_axes(int count) {
  std::vector<Axis> axes(count);
  for (int j = 0; j < count; ++j) axes[j].id = j;
  return axes;
}

/// Skewed and correlated: a triangular map takes it to independent logarithms of gamma variables.
struct Skewed {
  Skewed(unsigned seed, int dimension) {
    Dice dice(seed);
    for (int j = 0; j < dimension; ++j) {
      const double shape = dice.log_uniform(3, 50);
      const double scale = dice.log_uniform(0.1, 10);
      const double shift = dice.uniform(-3, 3);
      Expr z = (real(j) - shift) / scale;
      if (j > 0) z = z + dice.uniform(-0.3, 0.3) * real(j - 1);
      log_density = log_density + shape * z - exp(z);
      log_integral += std::lgamma(shape) + std::log(scale);
      if (j > 0) continue;
      first_gamma = [=](double x) { return std::exp((x - shift) / scale); };
      first_shape = shape;
    }
  }

  /// The mean of a gamma variable is its shape.
  [[nodiscard]] Estimate first_mean(const Nodes& nodes) const {
    std::vector<double> values(nodes.size());
    std::ranges::transform(nodes.coordinate(0), values.begin(), first_gamma);
    return nodes.average(values).mean;
  }

  void check(const Nodes& nodes, double tolerance) const {
    check_covers(nodes.log_integral, log_integral, tolerance);
    check_covers(first_mean(nodes), first_shape, tolerance * first_shape);
  }

  Expr log_density;
  double log_integral = 0;
  std::function<double(double)> first_gamma;
  double first_shape = 0;
};

Estimate nested_log_integral(const Expr& log_density, std::vector<Axis> axes) {
  const Integrand f(log_density, std::move(axes));
  return integrate_nested(f, {}, 1e-8).log_integral;
}

}  // namespace

TEST_CASE("a lattice integrates skewed peaks in one to three dimensions") {
  for (unsigned seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    const int dimension = 1 + static_cast<int>(seed % 3);
    const Skewed known(seed, dimension);
    const Integrand f(known.log_density, real_axes(dimension));
    const auto lattice = integrate_lattice(
        f, frame_for(find_peaks(f, std::vector<double>(f.dimension())).at(0), false).value(), 1e-7,
        2'000'000);
    REQUIRE(lattice);
    known.check(lattice->nodes(), 1e-6);
  }
}

TEST_CASE("a lattice gives up at a corner, or owns to its error") {
  const Integrand f(-abs(real(0) - 0.3) - square(real(0) - 0.3), real_axes(1));
  const auto lattice = integrate_lattice(f, frame_for({{0.2}, 0, {0.3}, true}, false).value(), 1e-7, 20'000);
  const double truth = 0.25 + std::log(std::sqrt(pi) * std::erfc(0.5));
  CHECK((!lattice || std::abs(lattice->log_integral.value - truth) <= lattice->log_integral.error));
}

TEST_CASE("nested lines integrate skewed peaks") {
  for (unsigned seed = 0; seed < 10; ++seed) {
    CAPTURE(seed);
    const Skewed known(seed, 2);
    const Integrand f(known.log_density, real_axes(2));
    known.check(nested_nodes(f, find_peaks(f, std::vector<double>(f.dimension())), 1e-8), 1e-6);
  }
}

TEST_CASE("nested lines follow corners, edges and thin curved ridges") {
  const Expr x = real(0);
  const Expr y = real(1);
  check_covers(nested_log_integral(-abs(x - 1.0) - abs(y - 2.0 * x), real_axes(2)), std::log(4.0), 1e-6);
  check_covers(nested_log_integral(select(less(y, x), -square(x) - square(y), -kInf), real_axes(2)),
               std::log(pi / 2), 1e-6);
  check_covers(nested_log_integral(-square(x) - square(1e4 * (y - square(x))), real_axes(2)),
               std::log(pi / 1e4), 1e-6);
}

TEST_CASE("nested lines mix a sum with an integral") {
  const Expr k = Expr::variable(0, Bounds::whole(0, kInf));
  const Expr log_density = k * std::log(3.0) - lgamma(k + 1.0) - square(real(1) - k);
  check_covers(nested_log_integral(log_density, {{.id = 0, .discrete = true, .lower = 0}, {.id = 1}}),
               3 + std::log(pi) / 2, 1e-6);
}

TEST_CASE("cubature's errors are 99.9% bounds for skewed peaks in four to twelve dimensions") {
  std::vector<double> misses;
  for (unsigned seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    const int dimension = 4 + static_cast<int>(seed % 9);
    const Skewed known(seed, dimension);
    const Integrand f(known.log_density, real_axes(dimension));
    const Cubature cubature(f, find_peaks(f, std::vector<double>(f.dimension())));
    // An unlucky point can raise the error, so it is enough that some level meets the tolerance.
    double least_error = kInf;
    for (int level = cubature.first_level(); level <= 4; ++level) {
      const Nodes& nodes = cubature.nodes(level);
      const Estimate mean = known.first_mean(nodes);
      misses.push_back(std::abs(mean.value - known.first_shape) / mean.error);
      misses.push_back(std::abs(nodes.log_integral.value - known.log_integral) / nodes.log_integral.error);
      least_error = std::min(least_error, nodes.log_integral.error);
    }
    CHECK(least_error <= 1e-2);
  }
  // Of a thousand answers one is expected outside, and more than three would happen 2% of the time.
  CHECK(std::ranges::count_if(misses, [](double miss) { return !(miss <= 1); }) <= 3);
  CHECK(std::ranges::max(misses) < 1.5);
}

TEST_CASE("cubature weighs two peaks") {
  Expr log_density = log_add_exp(-square(real(0) - 4.0), std::log(3.0) - square(real(0) + 4.0));
  for (int j = 1; j < 4; ++j) log_density = log_density - square(real(j));
  const Integrand f(log_density, real_axes(4));
  const Cubature cubature(f, find_peaks(f, std::vector<double>(f.dimension())));
  const Nodes& nodes = cubature.nodes(cubature.first_level() + 3);
  check_covers(nodes.log_integral, std::log(4 * pi * pi), 1e-2);
  check_covers(nodes.average(nodes.coordinate(0)).mean, -2, 4e-2);
}

TEST_CASE("a funnel that lies across the axes is straightened, and its baseline has the true moments") {
  // s is standard normal. Given s, x + y has mean s and sd exp(s / 2), and x - y and z are standard normal.
  const Expr s = real(2);
  const Expr log_density = -0.5 * (square(s) + s + square(real(0) + real(1) - s) * exp(-s) +
                                   square(real(0) - real(1)) + square(real(3)));
  const Integrand f(log_density, real_axes(4));
  const Cubature cubature(f, find_peaks(f, std::vector<double>(f.dimension())));
  const Nodes& nodes = cubature.nodes(2);
  check_covers(nodes.log_integral, std::log(2 * pi * pi), 2e-3);
  const Control* control = cubature.control(0);
  REQUIRE(control != nullptr);
  std::array<double, 3> moments{};
  for (std::size_t i = 0; i < control->values.size(); ++i) {
    for (const int power : {0, 1, 2})
      moments[power] += control->weights[i] * std::pow(control->values[i], power);
  }
  CHECK(moments[0] == doctest::Approx(1).epsilon(1e-6));
  CHECK(std::abs(moments[1]) < 0.01);
  CHECK(moments[2] == doctest::Approx((2 + std::exp(0.5)) / 4).epsilon(0.01));
}

}  // namespace bayes::test
