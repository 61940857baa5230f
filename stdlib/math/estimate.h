#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace bayes {

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

/// A number with a bound on its absolute error. A NaN value means "undefined".
struct Estimate {
  double value = 0;
  double error = 0;
  /// The most dimensions integrated numerically on the way to the value: 0 for closed forms and sums.
  int dimension = 0;
};

/// Beyond so many dimensions an integral is sampled, and has far fewer digits.
inline constexpr int kMostRuleDimensions = 3;
inline bool is_sampled(int dimension) { return dimension > kMostRuleDimensions; }

/// Arithmetic carries the operands' errors and adds its own rounding.
Estimate operator+(Estimate a, Estimate b);
Estimate operator-(Estimate a, Estimate b);
Estimate operator*(Estimate a, Estimate b);
Estimate operator/(Estimate a, Estimate b);
Estimate operator-(Estimate a);
Estimate exp(Estimate a);
Estimate log(Estimate a);
Estimate sqrt(Estimate a);

}  // namespace bayes
