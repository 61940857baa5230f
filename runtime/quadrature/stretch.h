#pragma once

#include <span>

namespace bayes {

/// A sinh that spaces nodes ever more widely in the tails: (sinh(rate t) + lean (cosh(rate t) - 1)) / rate.
/// It takes 0 to 0 with a slope of 1.
struct Stretch {
  /// By default it is nearly linear within five standard deviations.
  double rate = 0.2;
  /// Between -1 and 1. The side that it leans to is stretched more, and the other is squeezed at first.
  double lean = 0;

  /// The one under which a function falls about as a normal density does, given its logarithm at increasing
  /// places. It is the default if a tail has a bump, which longer strides could miss.
  static Stretch fitting(std::span<const double> places, std::span<const double> heights);

  [[nodiscard]] double at(double t) const;
  [[nodiscard]] double inverse(double z) const;
  /// The inverse of many places at once, with the log of the slope at each.
  void undo(std::span<double> places, std::span<double> log_slopes) const;
  [[nodiscard]] double log_slope(double t) const;
  /// Where the stretch reaches z.
  [[nodiscard]] double slope_at(double z) const;
  bool operator==(const Stretch&) const = default;
};

}  // namespace bayes
