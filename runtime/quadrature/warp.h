#pragma once

#include <cmath>
#include <span>
#include <utility>

namespace bayes {

/// A smooth max(score, 0), and its derivative.
inline std::pair<double, double> ramp(double score) {
  const double root = std::sqrt(score * score + 1);
  return {(root + score) / 2, (root + score) / (2 * root)};
}

/// A smooth increasing map from a normal score to one coordinate. Its quadratic terms give exponential tails.
struct Warp {
  double centre = 0;
  double slope = 1;
  double left = 0;
  double right = 0;
  /// The same terms again, felt only beyond about 2.5 standard deviations.
  double far_left = 0;
  double far_right = 0;

  /// The value and the derivative.
  [[nodiscard]] std::pair<double, double> at(double score) const;
  [[nodiscard]] double score_of(double x) const;
};

/// The warp through the weighted quantiles near the scores -2, 0 and 2. Its tails are never lighter than
/// normal.
Warp warp_through(std::span<const double> values, std::span<const double> weights);

}  // namespace bayes
