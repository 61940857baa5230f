#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <random>

#include "stdlib/expr/node.h"
#include "stdlib/expr/tape.h"

namespace bayes {
namespace {

constexpr std::size_t kRows = 5;
constexpr std::size_t kPoints = 43;
constexpr std::array<VarId, 2> kIds = {0, 1};

/// A formula, with its value at each row and point.
struct Case {
  Expr formula;
  std::vector<long double> values;
};

Case combined(const Expr& formula, const Case& a, const Case& b, long double (*f)(long double, long double)) {
  Case result{formula, a.values};
  for (std::size_t i = 0; i < a.values.size(); ++i) result.values[i] = f(a.values[i], b.values[i]);
  return result;
}

/// Builds formulas from just the operators that the compiler merges.
class Maker {
 public:
  explicit Maker(unsigned seed) : random_(seed), points_(kIds.size() * kPoints) {
    for (double& x : points_) x = number();
  }

  [[nodiscard]] const std::vector<double>& points() const { return points_; }

  Case formula(int depth) {
    if (depth == 0) return leaf();
    const Case a = formula(depth - 1);
    const Case b = random_() % 2 == 0 ? leaf() : formula(depth - 1);
    const Expr& x = a.formula;
    const Expr& y = b.formula;
    using Real = long double;
    switch (random_() % 7) {
      case 0: return combined(x + y, a, b, [](Real p, Real q) { return p + q; });
      case 1: return combined(y - x, a, b, [](Real p, Real q) { return q - p; });
      case 2: return combined(-x - y, a, b, [](Real p, Real q) { return -p - q; });
      case 3: return combined(x * y, a, b, [](Real p, Real q) { return p * q; });
      case 4:
        return combined(square((x - 1.0) / (1.0 + square(y))) / 3.0, a, b,
                        [](Real p, Real q) { return std::pow((p - 1) / (1 + q * q), 2) / 3; });
      case 5:
        return combined(logistic(x - y) - softplus(y - x), a, b, [](Real p, Real q) {
          return 1 / (1 + std::exp(q - p)) - std::log1p(std::exp(q - p));
        });
      default:
        return combined(softplus(-x) * y + logistic(x), a, b,
                        [](Real p, Real q) { return std::log1p(std::exp(-p)) * q + 1 / (1 + std::exp(-p)); });
    }
  }

 private:
  double number() { return static_cast<double>(random_() % 2001) / 1000 - 1; }

  Case leaf() {
    const std::size_t kind = random_() % 4;
    std::vector<double> column(kind == 3 ? kRows : 1);
    for (double& x : column) x = number();
    Case made{
        kind < kIds.size() ? Expr::variable(kIds[kind], Bounds::open(-kInf, kInf)) : Expr::column(column),
        {}};
    for (std::size_t i = 0; i < kRows * kPoints; ++i)
      made.values.push_back(kind < kIds.size() ? points_[kind * kPoints + i % kPoints]
                                               : column[i / kPoints % column.size()]);
    return made;
  }

  std::mt19937 random_;
  std::vector<double> points_;
};

}  // namespace

TEST_CASE("merged instructions give what the operators give one by one") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Maker maker(seed);
    const Case made = maker.formula(1 + static_cast<int>(seed % 4));
    const std::vector<double> got = Tape({&made.formula, 1}, kIds).run(maker.points(), kPoints);
    INFO("seed ", seed);
    for (std::size_t i = 0; i < got.size(); ++i)
      REQUIRE(got[i] == doctest::Approx(static_cast<double>(made.values[i])).epsilon(1e-12));
  }
}

TEST_CASE("one logarithm for each group gives the sum of its rows' softplus") {
  std::mt19937 random(1);
  const Expr x = Expr::variable(0, Bounds::open(-kInf, kInf));
  const std::vector<double> points = {-900, -3, 0, 0.25, 40, 900};
  for (const std::size_t groups : {2, 7, 60}) {
    std::vector<double> offsets(groups * 40);
    std::vector<int> group_of_row(offsets.size());
    std::vector<long double> wanted(groups * points.size());
    for (std::size_t row = 0; row < offsets.size(); ++row) {
      offsets[row] = static_cast<double>(random() % 2001) / 100 - 10;
      group_of_row[row] = static_cast<int>(random() % groups);
      for (std::size_t i = 0; i < points.size(); ++i)
        wanted[group_of_row[row] * points.size() + i] +=
            std::log1p(std::exp(static_cast<long double>(points[i] + offsets[row])));
    }
    const Expr totals =
        sum(softplus(x + Expr::column(offsets)), std::make_shared<const Grouping>(group_of_row, groups));
    const std::vector<double> got = Tape({&totals, 1}, {kIds.data(), 1}).run(points, points.size());
    REQUIRE(got.size() == wanted.size());
    for (std::size_t i = 0; i < got.size(); ++i)
      CHECK(got[i] == doctest::Approx(static_cast<double>(wanted[i])).epsilon(1e-13));
  }
}

}  // namespace bayes
