#include "runtime/quadrature/level_sets.h"

#include <doctest/doctest.h>

#include <boost/math/distributions/gamma.hpp>
#include <boost/math/distributions/non_central_chi_squared.hpp>
#include <random>

#include "runtime/quadrature/spokes.h"
#include "runtime/quadrature/uphill.h"

namespace bayes {

TEST_CASE("level sets give the cdf and the density of a total of gammas, within their errors") {
  std::mt19937 random(5);
  const auto uniform = [&] { return static_cast<double>(random() % 1000) / 1000; };
  for (int round = 0; round < 12; ++round) {
    // Each axis is the logarithm of one gamma variable.
    std::vector<Axis> axes(round % 4 == 0 ? 3 : 2);
    Expr log_density = 0.0;
    Expr total = 0.0;
    double shapes = 0;
    for (VarId id = 0; Axis & axis : axes) {
      axis.id = id++;
      const Expr u = Expr::variable(axis.id, Bounds::open(-kInf, kInf));
      const double shape = 4 + 20 * uniform();
      log_density = log_density + shape * u - exp(u);
      total = total + exp(u);
      shapes += shape;
    }
    const Integrand f(log_density, axes);
    const Peak peak = climb(f.function(), std::vector<double>(axes.size()));
    Nodes reach;
    for (std::size_t j = 0; j < axes.size(); ++j) {
      for (unsigned corner = 0; corner < 1U << axes.size(); ++corner)
        reach.points.push_back(peak.point[j] + ((corner >> j & 1U) == 0 ? -7 : 3));
    }
    reach.weights.resize(std::size_t{1} << axes.size());
    const Tape quantity({&total, 1}, f.ids());
    const StandardFrame frame = StandardFrame::of(peak, reach).value();
    const Layout layout = parallel_lines(frame, uphill(quantity, frame).value(), {0.15, 0.35});
    const auto transects = transects_of(f, quantity, peak, layout);
    REQUIRE(transects);
    const boost::math::gamma_distribution<> law(shapes);
    for (const double p : {0.01, uniform() / 2 + 0.25, 0.99}) {
      const double x = quantile(law, p);
      const auto [below, density] = level_at(transects.value(), x);
      CHECK(std::abs(below.value - p) <= below.error + transects.value().omitted);
      CHECK(below.error < 1e-6);
      CHECK(std::abs(density.value - pdf(law, x)) <= density.error + transects.value().omitted);
    }
  }
}

TEST_CASE("spokes give the cdf of a sum of squared normals, within its error") {
  std::mt19937 random(7);
  const auto uniform = [&] { return static_cast<double>(random() % 1000) / 1000; };
  for (const auto& [dimension, squares] : {std::pair(2, 2), {2, 2}, {3, 2}, {3, 3}}) {
    std::vector<Axis> axes(dimension);
    Expr log_density = 0.0;
    Expr total = 0.0;
    double centrality = 0;
    Nodes reach;
    for (VarId id = 0; id < dimension; ++id) {
      axes[id].id = id;
      const Expr z = Expr::variable(id, Bounds::open(-kInf, kInf));
      const double shift = id < squares ? 2 * uniform() : 0;
      log_density = log_density - 0.5 * square(z);
      total = id < squares ? total + square(z - shift) : total;
      centrality += shift * shift;
      for (unsigned corner = 0; corner < 8; ++corner)
        reach.points.push_back((corner >> id & 1U) == 0 ? -7 : 7);
    }
    reach.weights.resize(8);
    const Integrand f(log_density, axes);
    const Peak peak = climb(f.function(), std::vector<double>(dimension));
    const Tape quantity({&total, 1}, f.ids());
    const StandardFrame frame = StandardFrame::of(peak, reach).value();
    const Hub hub = hub_of(quantity, frame).value();
    CHECK(std::ssize(hub.lengths) == squares);
    const Transects transects = transects_of(f, quantity, peak, spokes(frame, hub, {0.15, 0.3})).value();
    const boost::math::non_central_chi_squared law(squares, centrality);
    for (const double p : {0.01, uniform() / 2 + 0.25, 0.99}) {
      const Estimate below = level_at(transects, quantile(law, p)).below;
      CHECK(std::abs(below.value - p) <= below.error + transects.omitted);
      CHECK(below.error < 1e-6);
    }
  }
}

}  // namespace bayes
