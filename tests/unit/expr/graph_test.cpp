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

/// Whether holds(row, point, expected) is true wherever the plain value tells. Counts those places.
template <class F>
bool everywhere(const Formula& f, int& compared, const F& holds) {
  for (std::size_t i = 0; i < f.values.size(); ++i) {
    if (!is_telling(f.values[i])) continue;
    ++compared;
    if (holds(i / kPoints, i % kPoints, f.values[i])) continue;
    FAIL_CHECK(spelt(f.expr), " at row ", i / kPoints, " and point ", i % kPoints, " is ", f.values[i].value);
    return false;
  }
  return true;
}

bool agrees(double got, Estimate expected) { return std::abs(got - expected.value) <= expected.error; }

bool tape_agrees(const RandomGraph& graph, const Formula& f, int& compared) {
  const std::vector<double> got = graph.run(f.expr);
  return everywhere(f, compared, [&](std::size_t row, std::size_t i, Estimate expected) {
    return agrees(got[(row * kPoints + i) % got.size()], expected);
  });
}

bool within(const Bounds& bounds, Estimate x) {
  if (bounds.integer && std::abs(x.value - std::round(x.value)) > x.error) return false;
  if (x.error == 0 &&
      ((bounds.lower_open && x.value == bounds.lower) || (bounds.upper_open && x.value == bounds.upper)))
    return false;
  return x.value + x.error >= bounds.lower && x.value - x.error <= bounds.upper;
}

}  // namespace

TEST_CASE("simplified formulas equal plain arithmetic") {
  int compared = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    CAPTURE(seed);
    RandomGraph graph(seed, 2);
    for (int step = 0; step < 12; ++step) {
      if (!tape_agrees(graph, graph.grow(), compared)) break;
    }
  }
  CHECK(compared > 100'000);
}

TEST_CASE("the tape handles sums, groups and calls, within a block of rows and across blocks") {
  int compared = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    RandomGraph graph(seed, seed % 30 == 0 ? 300 : 5);
    for (int step = 0; step < 12; ++step) {
      if (!tape_agrees(graph, graph.grow_with_sums(), compared)) break;
    }
  }
  CHECK(compared > 50'000);
}

TEST_CASE("substituting numbers folds a formula to its value") {
  int compared = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    RandomGraph graph(seed, 4);
    for (int step = 0; step < 12; ++step) {
      const Formula f = graph.grow_with_sums();
      const auto holds = [&](std::size_t row, std::size_t i, Estimate expected) {
        return agrees(graph.folded(f.expr.row(row), i).value(), expected);
      };
      if (!everywhere(f, compared, holds)) break;
    }
  }
  CHECK(compared > 20'000);
}

TEST_CASE("bounds hold every value") {
  int compared = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    CAPTURE(seed);
    RandomGraph graph(seed, 2);
    for (int step = 0; step < 12; ++step) {
      const Formula f = graph.grow_with_sums();
      const Bounds tight = tight_bounds(f.expr);
      const auto holds = [&](std::size_t, std::size_t, Estimate x) {
        return within(f.expr.bounds(), x) && within(tight, x);
      };
      if (!everywhere(f, compared, holds)) break;
    }
  }
  CHECK(compared > 100'000);
}

TEST_CASE("tight bounds see that a blend of shares is a share") {
  const auto share = [](VarId id) { return Expr::variable(id, Bounds::open(0, 1)); };
  const Bounds bounds = tight_bounds(share(0) * share(1) + (1.0 - share(0)) * share(2));
  CHECK(bounds.lower == 0);
  CHECK(bounds.upper == 1);
}

TEST_CASE("derivatives equal difference quotients") {
  constexpr double kStep = 1e-5;
  int compared = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    RandomGraph graph(seed, 3);
    const VarId id = std::array{0, 1, 2, 5}[seed % 4];
    for (int step = 0; step < 8; ++step) {
      const Formula f = graph.grow_smoothly();
      const std::vector<double> slopes = graph.run(derivative(f.expr, id));
      const std::vector<double> left = graph.run(f.expr, id, -kStep);
      const std::vector<double> right = graph.run(f.expr, id, kStep);
      const auto holds = [&](std::size_t row, std::size_t i, Estimate value) {
        const std::size_t at = row * kPoints + i;
        const double behind = (value.value - left[at % left.size()]) / kStep;
        const double ahead = (right[at % right.size()] - value.value) / kStep;
        const double central = (behind + ahead) / 2;
        const double allowed =
            std::abs(ahead - behind) + value.error / kStep + 1e-6 * (1 + std::abs(central));
        return std::isnan(central) || std::abs(slopes[at % slopes.size()] - central) <= allowed;
      };
      if (!everywhere(f, compared, holds)) break;
    }
  }
  CHECK(compared > 10'000);
}

}  // namespace bayes::test
