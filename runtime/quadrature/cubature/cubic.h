#pragma once

#include <algorithm>
#include <array>
#include <span>

namespace bayes {

/// Interpolation at one place through the four nearest of some increasing knots, for any number of columns.
struct Cubic {
  Cubic(std::span<const double> knots, double x) {
    const auto after = static_cast<std::size_t>(std::ranges::upper_bound(knots, x) - knots.begin());
    first = std::clamp<std::size_t>(after, 2, knots.size() - 2) - 2;
    for (std::size_t a = 0; a < 4; ++a) {
      double above = 1;
      double below = 1;
      for (std::size_t b = 0; b < 4; ++b) {
        above *= a == b ? 1 : x - knots[first + b];
        below *= a == b ? 1 : knots[first + a] - knots[first + b];
      }
      weights[a] = above / below;
    }
  }

  /// Given the value at each knot's number.
  template <class F>
  [[nodiscard]] double of(const F& value_at) const {
    double total = 0;
    for (std::size_t a = 0; a < 4; ++a) total += weights[a] * value_at(first + a);
    return total;
  }

  std::size_t first;
  std::array<double, 4> weights = {};
};

}  // namespace bayes
