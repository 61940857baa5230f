#include "stdlib/expr/solve.h"

#include <doctest/doctest.h>

#include <array>
#include <random>

#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

Expr real(VarId id) { return Expr::variable(id, Bounds::open(-kInf, kInf)); }

double at(const Expr& f, double x, double other) {
  return substitute(f, [&](VarId id) { return Expr(id == 0 ? x : other); }).value();
}

/// Up to three one-to-one maps of x. Some scale by variable 1, whose sign is unknown.
Expr random_chain(Expr x, std::mt19937& random) {
  for (auto links = 1 + random() % 3; links > 0; --links) {
    const bool positive = x.bounds().positive();
    switch (random() % 9) {
      case 0: x = 0.7 - x; break;
      case 1: x = x * real(1); break;
      case 2: x = x / -2.5 + real(1); break;
      case 3: x = exp(x / 4.0); break;
      case 4: x = logistic(x / 2.0); break;
      case 5: x = positive ? log(x) : softplus(x); break;
      case 6: x = positive ? sqrt(x) : expm1(x / 4.0); break;
      case 7: x = positive ? pow(x, -1.5) : -x; break;
      default: x = positive ? square(x) : 3.0 * x;
    }
  }
  return x;
}

double random_point(std::mt19937& random) { return static_cast<double>(random() % 1000) / 250 - 1.999; }

}  // namespace

TEST_CASE("inverting a chain of one-to-one maps gives back the point and the direction") {
  for (unsigned seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const Expr f = random_chain(real(0), random);
    const double x = random_point(random);
    const double other = random_point(random);
    const auto inverse = invert(f, 0, at(f, x, other));
    REQUIRE(inverse);
    CHECK(at(inverse->x, 0, other) == doctest::Approx(x).epsilon(1e-6));
    CHECK((at(inverse->increasing, 0, other) == 1) == (at(f, x + 0.1, other) > at(f, x, other)));
  }
}

TEST_CASE("what is not one-to-one has no inverse") {
  for (const Expr& f : {square(real(0)), abs(real(0)), sin(real(0)), floor(real(0)), real(0) * exp(real(0))})
    CHECK_FALSE(invert(f, 0, 0.5));
}

TEST_CASE("beyond a formula's range, the inverse is the nearer end") {
  CHECK(invert(exp(real(0)), 0, -1.0).value().x.value() == -kInf);
  CHECK(invert(logistic(real(0)), 0, 2.0).value().x.value() == kInf);
}

TEST_CASE("a solved comparison holds in its window and nowhere else") {
  for (unsigned seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const bool whole = seed % 2 == 0;
    const Expr leaf = whole ? Expr::variable(0, Bounds::whole(-4, 4)) : real(0);
    const Expr f = random_chain(leaf, random);
    const Expr limit = random_point(random);
    const double other = random_point(random);
    const Expr comparison =
        std::array{less(f, limit), less(limit, f), less_equal(f, limit), less_equal(limit, f)}[random() % 4];
    const auto window = comparison.is_constant() ? std::nullopt : solve_comparison(comparison, leaf);
    REQUIRE((window || whole || comparison.is_constant()));
    if (!window) continue;
    for (int k = -4; k <= 4; ++k) {
      const double x = whole ? k : 0.7071 * k;
      CAPTURE(x);
      CHECK((at(window->lower, 0, other) < x && x <= at(window->upper, 0, other)) ==
            (at(comparison, x, other) == 1));
    }
  }
}

TEST_CASE("a whole number on the edge of a comparison falls on the right side") {
  const Expr k = Expr::variable(0, Bounds::whole(1, 100));
  const auto check = [&](const Expr& comparison, double first, double last) {
    const Window window = solve_comparison(comparison, k).value();
    CHECK(std::floor(window.lower.value()) + 1 == first);
    CHECK(std::floor(window.upper.value()) == last);
  };
  check(less(k, 7.0), -kInf, 6);
  check(less_equal(k + 3.0, 10.0), -kInf, 7);
  check(less(10.0 - k, 3.0), 8, kInf);
  check(less_equal(7.0, k), 7, kInf);
  check(equal(k - 2.0, 5.0), 7, 7);
  // 0.07 * 100 is not 7 in floating point.
  CHECK_FALSE(solve_comparison(less_equal(k / 100.0, 0.07), k));
}

TEST_CASE("an affine formula gives its offset and slope") {
  const auto line = affine_in((real(0) - 2.0) * real(1) + real(0) / 4.0, 0);
  REQUIRE(line);
  CHECK(at(line->offset, 0, 3) == -6);
  CHECK(at(line->slope, 0, 3) == 3.25);
  CHECK_FALSE(affine_in(real(0) * real(0), 0));
}

}  // namespace bayes
