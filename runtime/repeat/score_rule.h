#pragma once

#include "runtime/marginal/marginal.h"
#include "runtime/repeat/batch.h"

namespace bayes {

/// A continuous statistic, as a function of a standard normal score.
struct Score {
  VarId id;
  MarginalPtr marginal;
  /// The narrowest stretch of the score over which the quantity could rise and fall back.
  double grain = 1;
  /// The statistic is confined between its quantiles at `from` and `from + width`.
  double from = 0;
  double width = 1;

  [[nodiscard]] double value(double z) const;
  [[nodiscard]] Estimate evaluate(const Expr& x, Batch others, double z) const;
};

/// The mean of a function of independent statistics. Nothing if it is too rough for the rule.
std::optional<Estimate> integrate_pieces(const Expr& quantity, std::vector<Score> scores,
                                         std::optional<double> tolerance);

}  // namespace bayes
