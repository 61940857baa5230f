#include "runtime/quadrature/sinh_rules.h"

#include <boost/math/quadrature/gauss_kronrod.hpp>
#include <functional>

#include "tests/unit/quadrature/known.h"

namespace bayes::test {
namespace {

using LogFunction = std::function<double(double)>;

/// Improves one rule until it meets the tolerance, which is then its error. `rest` is empty unless there is a
/// spike.
Estimate log_integral(SinhFrame frame, const LogFunction& whole, const LogFunction& rest, double tolerance) {
  Estimate result;
  for (const std::size_t nodes : {24, 64, 96, 144, 216, 324}) {
    SinhRules rules({frame}, nodes);
    std::vector<double> log_values;
    std::vector<double> rests;
    for (const double x : rules.places()) {
      log_values.push_back(whole(x));
      if (rest) rests.push_back(rest(x));
    }
    rules.weigh(std::move(log_values), std::move(rests));
    result = {rules.heights()[0] + std::log(rules.totals()[0]), rules.error(0)};
    if (nodes > 24 && result.error <= tolerance) return {result.value, tolerance};
    frame = rules.improved(0, 0.03 * tolerance);
  }
  return result;
}

TEST_CASE("sinh rules follow a long tail and a steep side") {
  Dice dice(1);
  for (int trial = 0; trial < 1000; ++trial) {
    const double shape = dice.log_uniform(0.05, 50);
    const Feature peak = {std::log(shape), 2 / std::sqrt(shape)};
    const SinhFrame frame = {peak, peak, peak.centre - 10 * peak.width, peak.centre + 10 * peak.width};
    const double tolerance = dice.log_uniform(1e-11, 1e-4);
    CAPTURE(shape);
    check_covers(log_integral(
                     frame, [&](double x) { return shape * x - std::exp(x); }, {}, tolerance),
                 std::lgamma(shape), tolerance);
  }
}

TEST_CASE("sinh rules find a narrow peak far out in a spike's tail") {
  Dice dice(2);
  for (int trial = 0; trial < 200; ++trial) {
    const double centre = dice.log_uniform(5, 3000);
    const double sd = centre * dice.log_uniform(1e-4, 0.03);
    const LogFunction rest = [&](double x) { return -0.5 * std::pow((x - centre) / sd, 2); };
    const LogFunction whole = [&](double x) { return rest(x) - 2.5 * std::log1p(x * x); };
    const double truth = boost::math::quadrature::gauss_kronrod<double, 61>::integrate(
        [&](double x) { return std::exp(whole(x)); }, centre - 12 * sd, centre + 12 * sd, 5, 1e-13);
    CAPTURE(centre);
    CAPTURE(sd);
    check_covers(log_integral({{0, 1}, {0, 1}, -30, 30}, whole, rest, 1e-8), std::log(truth), 1e-8);
  }
}

}  // namespace
}  // namespace bayes::test
