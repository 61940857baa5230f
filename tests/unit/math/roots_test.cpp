#include "stdlib/math/roots.h"

#include <doctest/doctest.h>

#include "stdlib/math/minimum.h"

namespace bayes {
namespace {

TEST_CASE("a smooth root takes few steps") {
  int calls = 0;
  const RealFunction f = [&](double x) { return ++calls, x * x * x - 2; };
  CHECK(std::abs(find_root(f, {0, 3, -2, 25}).root() - std::cbrt(2.0)) <= 2 * kEpsilon);
  CHECK(calls <= 14);
}

TEST_CASE("a jump is found at any scale, in bounded work") {
  for (const double step : {-1e300, -3.0, 1e-300, 0.1, 1e17}) {
    int calls = 0;
    const RealFunction f = [&](double x) { return ++calls, x < step ? -1.0 : 1.0; };
    CHECK(find_root(f, bracket_root(f, 0, 1, -kInf, kInf)).upper == step);
    CHECK(calls <= 250);
  }
}

TEST_CASE("a search without a root stops at the limit") {
  CHECK(bracket_root([](double) { return -1.0; }, 0, 1, -kInf, kInf).lower == kInf);
  CHECK(bracket_root([](double x) { return x; }, 7, 1, 2, 9).upper == 2);
}

TEST_CASE("the first integer is found from either side") {
  for (const double start : {-1e9, 0.0, 12345.0, 1e15, kNaN}) {
    CHECK(first_integer([](double k) { return k >= 12345; }, start, -kInf, kInf) == 12345);
  }
  CHECK(first_integer([](double) { return false; }, 0, 0, kInf) == kInf);
}

TEST_CASE("a minimum is polished far beyond the square root of the error") {
  const auto smooth = [](double x) {
    return Estimate{x - 2 * std::log(x) + 1e-10 * std::sin(1e7 * x), 1e-10};
  };
  const Estimate found = polish_minimum(smooth, 0.5, 1.7, 5, 2);
  CHECK(std::abs(found.value - 2) <= found.error);
  CHECK(found.error < 1e-7);
}

TEST_CASE("a minimum may lie on a kink or an end") {
  const Estimate kink = polish_minimum(
      [](double x) {
        return Estimate{std::max(x - 1, 3 * (1 - x)), 1e-12};
      },
      0, 0.8, 4, 1);
  CHECK(std::abs(kink.value - 1) <= kink.error);
  CHECK(kink.error < 1e-10);
  CHECK(polish_minimum([](double x) { return Estimate{x, 1e-12}; }, 2, 2, 4, 1).value == 2);
}

}  // namespace
}  // namespace bayes
