#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

namespace bayes {

/// Lets one score set the spread of the others, as a hierarchical scale does.
struct Funnel {
  std::size_t driver = 0;
  /// For each score: its regression on the driver, then its log spread's on the driver's two features.
  std::vector<std::array<double, 3>> coefficients;

  /// The driver's features, then those that it would have if it stopped at about 2.
  using Features = std::array<std::array<double, 2>, 2>;
  static Features features_of(double lead);
  /// The fit says nothing of the driver's tails, so there the spread may go on growing but not shrinking.
  [[nodiscard]] double log_spread(std::size_t j, const Features& features) const {
    const auto at = [&](const std::array<double, 2>& own) {
      return coefficients[j][1] * own[0] + coefficients[j][2] * own[1];
    };
    return std::max(at(features[0]), at(features[1]));
  }
  /// Widens the scores in place if the direction is 1, and undoes that if it is -1. Takes the log of the
  /// growth from each log density.
  void apply(double* scores, std::size_t stride, std::size_t count, double direction,
             double* log_densities) const;
};

/// The driver that best explains the other scores' spreads, if that is worth more than its noise.
std::optional<Funnel> fit_funnel(std::span<const double> scores, std::span<const double> weights);

}  // namespace bayes
