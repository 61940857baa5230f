#pragma once

#include "runtime/repeat/axis.h"

namespace bayes {

/// The mean of a max or a min whose operands each use one of the independent axes, as the value of a study of
/// several arms is. Its cdf is a product of theirs, so the work grows with the sum of their lengths. Nothing
/// for any other quantity.
std::optional<Total> sum_best_arm(const Expr& quantity, const Axes& axes);

}  // namespace bayes
