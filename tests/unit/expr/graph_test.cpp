#include <doctest/doctest.h>

#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "tests/unit/expr/random_graph.h"

namespace bayes::test {
namespace {

/// As "op17(x0, 2)", to read a failure by.
std::string spelt(const Expr& x) {
  if (x.op() == Op::Constant) return std::to_string(x.value());
  if (x.op() == Op::Variable) return "x" + std::to_string(x.ids()[0]);
  std::string text = "op" + std::to_string(static_cast<int>(x.op())) + "(";
  for (const Expr& arg : x.args()) text += (text.back() == '(' ? "" : ", ") + spelt(arg);
  return text + ")";
}

/// Whether a row at a point is right, given its plain value.
using Property = std::function<bool(std::size_t row, std::size_t point, Estimate plain)>;

/// Checks a property of each formula of many graphs, wherever the plain value tells. Counts those places.
int check_graphs(unsigned graphs, std::size_t rows, Formula (RandomGraph::*grow)(),
                 const std::function<Property(const RandomGraph&, const Expr&)>& property_of) {
  int compared = 0;
  for (unsigned seed = 0; seed < graphs; ++seed) {
    RandomGraph graph(seed, rows);
    for (int step = 0; step < 12; ++step) {
      const Formula f = (graph.*grow)();
      const Property holds = property_of(graph, f.expr);
      for (std::size_t i = 0; i < f.values.size(); ++i) {
        if (!is_telling(f.values[i])) continue;
        ++compared;
        if (!holds(i / kPoints, i % kPoints, f.values[i]))
          FAIL("seed ", seed, ": ", spelt(f.expr), " should be ", f.values[i].value, " at place ", i);
      }
    }
  }
  return compared;
}

/// A formula whose rows are alike may have come out with one.
double at(const std::vector<double>& values, std::size_t row, std::size_t point) {
  return values[(row * kPoints + point) % values.size()];
}

bool agrees(double got, Estimate expected) { return std::abs(got - expected.value) <= expected.error; }

Property tape_agrees(const RandomGraph& graph, const Expr& x) {
  return [got = graph.run(x)](std::size_t row, std::size_t i, Estimate plain) {
    return agrees(at(got, row, i), plain);
  };
}

Property folding_agrees(const RandomGraph& graph, const Expr& x) {
  return [&](std::size_t row, std::size_t i, Estimate plain) {
    return agrees(graph.folded(x.row(row), i).value(), plain);
  };
}

bool within(const Bounds& bounds, Estimate x) {
  if (bounds.integer && std::abs(x.value - std::round(x.value)) > x.error) return false;
  if (x.error == 0 &&
      ((bounds.lower_open && x.value == bounds.lower) || (bounds.upper_open && x.value == bounds.upper)))
    return false;
  return x.value + x.error >= bounds.lower && x.value - x.error <= bounds.upper;
}

Property bounds_hold(const RandomGraph&, const Expr& x) {
  return [&, tight = tight_bounds(x)](std::size_t, std::size_t, Estimate plain) {
    return within(x.bounds(), plain) && within(tight, plain);
  };
}

std::vector<double> difference_quotients(const RandomGraph& graph, const Expr& x, VarId id, double step) {
  std::vector<double> values = graph.run(x, id, step);
  std::ranges::transform(values, graph.run(x, id, -step), values.begin(),
                         [&](double right, double left) { return (right - left) / (2 * step); });
  return values;
}

Property slope_agrees(const RandomGraph& graph, const Expr& x, VarId id) {
  constexpr double kStep = 1e-6;
  return [slopes = graph.run(derivative(x, id)), fine = difference_quotients(graph, x, id, kStep),
          coarse = difference_quotients(graph, x, id, 4 * kStep)](std::size_t row, std::size_t i,
                                                                  Estimate plain) {
    const double quotient = at(fine, row, i);
    const double error =
        std::abs(at(coarse, row, i) - quotient) + plain.error / kStep + 1e-6 * std::abs(quotient);
    return std::isnan(error) || agrees(at(slopes, row, i), {quotient, error});
  };
}

}  // namespace

TEST_CASE("simplified formulas equal plain arithmetic") {
  CHECK(check_graphs(1000, 2, &RandomGraph::grow, tape_agrees) > 100'000);
}

TEST_CASE("the tape handles sums, groups and calls, within a block of rows and across blocks") {
  CHECK(check_graphs(300, 5, &RandomGraph::grow_with_sums, tape_agrees) > 50'000);
  CHECK(check_graphs(10, 300, &RandomGraph::grow_with_sums, tape_agrees) > 50'000);
}

TEST_CASE("substituting numbers folds a formula to its value") {
  CHECK(check_graphs(200, 4, &RandomGraph::grow_with_sums, folding_agrees) > 20'000);
}

TEST_CASE("bounds hold every value") {
  CHECK(check_graphs(1000, 2, &RandomGraph::grow_with_sums, bounds_hold) > 100'000);
}

TEST_CASE("tight bounds see that a blend of shares is a share") {
  const auto share = [](VarId id) { return Expr::variable(id, Bounds::open(0, 1)); };
  const Bounds bounds = tight_bounds(share(0) * share(1) + (1.0 - share(0)) * share(2));
  CHECK(bounds.lower == 0);
  CHECK(bounds.upper == 1);
}

TEST_CASE("tight bounds do not take a curve in a count for a line") {
  const Expr k = Expr::variable(0, Bounds::whole(0, 5));
  CHECK(tight_bounds(square(1.0 - k)).lower <= 0);
  CHECK(tight_bounds(k * (2.0 - k)).upper >= 1);
}

TEST_CASE("derivatives equal difference quotients") {
  for (const VarId id : {0, 1, 2, 5}) {
    CAPTURE(id);
    const auto by_id = [id](const RandomGraph& graph, const Expr& x) { return slope_agrees(graph, x, id); };
    CHECK(check_graphs(50, 3, &RandomGraph::grow_smoothly, by_id) > 5000);
  }
}

}  // namespace bayes::test
