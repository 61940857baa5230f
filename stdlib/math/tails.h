#pragma once

// The two tails of a distribution, in logarithms.

#include "stdlib/math/estimate.h"

namespace bayes {

/// log P(X <= x) and log P(X > x). Both keep their digits, however near to 0 or to -inf.
struct LogTails {
  Estimate lower;
  Estimate upper;

  /// From the logarithm of P(X <= x).
  static LogTails from_lower(Estimate log_lower);
  static LogTails from_upper(Estimate log_upper) { return from_lower(log_upper).flipped(); }
  static LogTails below_support() { return {{-kInf}, {0}}; }
  static LogTails above_support() { return {{0}, {-kInf}}; }
  static LogTails undefined() { return {{kNaN}, {kNaN}}; }

  [[nodiscard]] LogTails flipped() const { return {upper, lower}; }
};

/// The log probability between two points, from whichever side keeps more digits.
Estimate log_between(const LogTails& left, const LogTails& right);

/// The tails at z of a symmetric distribution, from log P(|Z| > |z|).
LogTails symmetric_tails(Estimate log_outside, double z);

}  // namespace bayes
