#pragma once

// A vague prior reaches parameters at which a window's tails cancel or underflow. The truncated density is
// still ordinary there, so the window's mass is needed however small it is.

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// The log probability of (lower, upper]: from the tails, or from the density where they have lost it.
Expr log_faint_window(const Distribution& d, const Expr& lower, const Expr& upper);

}  // namespace bayes
