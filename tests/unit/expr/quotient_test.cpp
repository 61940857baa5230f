#include "stdlib/expr/quotient.h"

#include <doctest/doctest.h>

#include <numeric>
#include <random>

#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

struct Exact {
  long long top;
  long long bottom = 1;

  [[nodiscard]] double rounded() const { return static_cast<double>(top) / static_cast<double>(bottom); }
};

Exact reduced(long long top, long long bottom) {
  const long long common = std::max(std::gcd(top, bottom), 1LL);
  return {top / common, bottom / common};
}

Exact plus(Exact a, Exact b) { return reduced(a.top * b.bottom + b.top * a.bottom, a.bottom * b.bottom); }
Exact minus(Exact a, Exact b) { return plus(a, {-b.top, b.bottom}); }
Exact times(Exact a, Exact b) { return reduced(a.top * b.top, a.bottom * b.bottom); }
Exact size(Exact a) { return {std::abs(a.top), a.bottom}; }

/// A formula in two counts, and its value in exact arithmetic where they are 7 and 12.
struct Specimen {
  Expr formula;
  Exact value;
};

Specimen random_specimen(std::mt19937& random, int depth) {
  const auto pick = [&](int count) { return static_cast<int>(random() % count); };
  if (depth == 0) {
    const int id = pick(2);
    return {Expr::variable(id, Bounds::whole(0, 50)), {id == 0 ? 7 : 12}};
  }
  const Specimen a = random_specimen(random, depth - 1);
  const Specimen b = random_specimen(random, pick(depth));
  const int whole = 1 + pick(60);
  switch (pick(7)) {
    case 0: return {a.formula + b.formula, plus(a.value, b.value)};
    case 1: return {a.formula - b.formula, minus(a.value, b.value)};
    case 2: return {a.formula / whole, times(a.value, {1, whole})};
    case 3: return {whole / 100.0 * a.formula, times(a.value, {whole, 100})};
    case 4: return {abs(a.formula - whole / 10.0), size(minus(a.value, {whole, 10}))};
    case 5: return {max(a.formula, b.formula), minus(a.value, b.value).top > 0 ? a.value : b.value};
    default:
      return {a.formula / (1.0 + abs(b.formula)),
              times(a.value, {b.value.bottom, b.value.bottom + std::abs(b.value.top)})};
  }
}

TEST_CASE("a formula in counts, as a quotient, is its exact value rounded once") {
  std::mt19937 random(5);
  for (int trial = 0; trial < 2000; ++trial) {
    const auto [formula, exact] = random_specimen(random, 3);
    // The counts may cancel, and leave a plain number.
    if (formula.is_constant()) continue;
    const Expr value = substitute(substitute(as_quotient(formula), 0, 7.0), 1, 12.0);
    CHECK(value.value() == exact.rounded());
  }
}

TEST_CASE("a formula with a continuous variable is left as it is") {
  const Expr formula =
      Expr::variable(0, Bounds::whole(0, 50)) / 20 - 0.1 * Expr::variable(1, Bounds::open(0, 1));
  CHECK(same(as_quotient(formula), formula));
}

}  // namespace
}  // namespace bayes
