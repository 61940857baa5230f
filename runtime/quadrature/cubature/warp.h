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

  [[nodiscard]] bool is_straight() const {
    return left == 0 && right == 0 && far_left == 0 && far_right == 0;
  }
  /// The value and the derivative.
  [[nodiscard]] std::pair<double, double> at(double score) const {
    const auto [up, up_slope] = ramp(score);
    const double down = up - score;
    std::pair result = {centre + slope * score + right * up * up - left * down * down,
                        slope + 2 * right * up * up_slope + 2 * left * down * (1 - up_slope)};
    const auto add_far = [&](double side, double strength) {
      const auto [beyond, beyond_slope] = ramp(2 * side * score - 4.5);
      result.first += side * strength * beyond * beyond;
      result.second += 4 * strength * beyond * beyond_slope;
    };
    if (far_left != 0) add_far(-1, far_left);
    if (far_right != 0) add_far(1, far_right);
    return result;
  }
  /// Replaces scores by values, and multiplies each stretch by the derivative over the slope.
  void apply(std::span<double> scores, double* stretches) const;
  /// The inverse, for many values.
  void scores_of(std::span<const double> values, double* scores) const;
};

/// The warp through the weighted quantiles near the scores -2, 0 and 2. Its tails are never lighter than
/// normal.
Warp warp_through(std::span<const double> values, std::span<const double> weights);
/// The straight one with their mean and standard deviation.
Warp line_through(std::span<const double> values, std::span<const double> weights);

}  // namespace bayes
