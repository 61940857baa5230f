#pragma once

#include <array>

#include "stdlib/expr/expr.h"

namespace bayes {

/// A variable as an increasing function of an axis that covers the whole real line.
struct Stretched {
  Expr x;
  Expr log_slope;
};

/// Logistic between two bounds and exponential beyond one. An infinite bound is a constant.
Stretched stretch_between(const Expr& axis, const Expr& lower, const Expr& upper);

/// The same map for fixed bounds, on numbers.
struct Scale {
  double lower = -kInf;
  double upper = kInf;

  [[nodiscard]] double from_axis(double u) const;
  /// Infinite at and beyond the bounds.
  [[nodiscard]] double to_axis(double x) const;
  [[nodiscard]] double slope(double u) const;
};

/// Where a quantity roughly lies: near its 16%, 50% and 84% points.
struct Guess {
  double low = kNaN;
  double middle = kNaN;
  double high = kNaN;
};

/// The scale between two bounds, leaving out one that is so far from the guess that measuring from it would
/// cost digits. The caller must still enforce it.
Scale scale_for(const Guess& guess, double lower, double upper);

/// The guess as a centre and a spread on the scale's axis, with defaults for whatever is unusable.
std::array<double, 2> on_axis(const Guess& guess, const Scale& scale);

}  // namespace bayes
