#pragma once

#include <cmath>

#include "stdlib/math/estimate.h"

namespace bayes {

/// An interval that holds every value of an expression.
struct Bounds {
  double lower = -kInf;
  double upper = kInf;
  /// An open end is never attained. A continuous variable's ends are open: they have probability 0.
  bool lower_open = false;
  bool upper_open = false;
  bool integer = false;
  /// Whether a variable that is not an integer may still take some exact values.
  bool has_atoms = false;

  [[nodiscard]] bool positive() const { return lower > 0 || (lower == 0 && lower_open); }
  [[nodiscard]] bool negative() const { return upper < 0 || (upper == 0 && upper_open); }
  [[nodiscard]] bool finite() const { return (lower > -kInf || lower_open) && (upper < kInf || upper_open); }
  [[nodiscard]] bool bounded() const { return std::isfinite(lower) && std::isfinite(upper); }
  [[nodiscard]] bool boolean() const { return integer && lower >= 0 && upper <= 1; }

  static Bounds open(double lower, double upper) { return {lower, upper, true, true, false}; }
  static Bounds whole(double lower, double upper) {
    return {lower, upper, lower == -kInf, upper == kInf, true};
  }
};

/// The smallest interval that holds both.
Bounds hull(const Bounds& a, const Bounds& b);
/// The first, cut to the ends of the second.
Bounds overlap(Bounds a, const Bounds& b);

}  // namespace bayes
