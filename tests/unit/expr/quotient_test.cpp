#include "stdlib/expr/quotient.h"

#include <doctest/doctest.h>

#include <boost/rational.hpp>
#include <random>

#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

using Exact = boost::rational<long long>;

/// A formula in two counts, and its value in exact arithmetic where they are 7 and 12.
struct Specimen {
  Expr formula;
  Exact value;
};

Specimen random_specimen(std::mt19937& random, int depth) {
  const auto pick = [&](int count) { return static_cast<int>(random() % count); };
  if (depth == 0) {
    const int id = pick(2);
    return {Expr::variable(id, Bounds::whole(0, 50)), id == 0 ? 7 : 12};
  }
  const Specimen a = random_specimen(random, depth - 1);
  const Specimen b = random_specimen(random, pick(depth));
  const int whole = 1 + pick(60);
  switch (pick(7)) {
    case 0: return {a.formula + b.formula, a.value + b.value};
    case 1: return {a.formula - b.formula, a.value - b.value};
    case 2: return {a.formula / whole, a.value / whole};
    case 3: return {whole / 100.0 * a.formula, a.value * Exact(whole, 100)};
    case 4: return {abs(a.formula - whole / 10.0), abs(a.value - Exact(whole, 10))};
    case 5: return {max(a.formula, b.formula), std::max(a.value, b.value)};
    default: return {a.formula / (1.0 + abs(b.formula)), a.value / (1 + abs(b.value))};
  }
}

TEST_CASE("a formula in counts, as a quotient, is its exact value rounded once") {
  std::mt19937 random(5);
  for (int trial = 0; trial < 2000; ++trial) {
    const auto [formula, exact] = random_specimen(random, 3);
    // The counts may cancel, and leave a plain number.
    if (formula.is_constant()) continue;
    const Expr value = substitute(substitute(as_quotient(formula), 0, 7.0), 1, 12.0);
    CHECK(value.value() == boost::rational_cast<double>(exact));
  }
}

TEST_CASE("a formula with a continuous variable is left as it is") {
  const Expr formula =
      Expr::variable(0, Bounds::whole(0, 50)) / 20 - 0.1 * Expr::variable(1, Bounds::open(0, 1));
  CHECK(same(as_quotient(formula), formula));
}

}  // namespace
}  // namespace bayes
