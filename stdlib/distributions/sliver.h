#pragma once

// A window so narrow that the difference of its tails may have lost its digits.

#include "stdlib/distributions/distribution.h"

namespace bayes {

bool is_sliver(const Expr& lower, const Expr& upper);

/// Its log probability: from the density where that is level across it, and elsewhere from the tails.
Expr log_sliver(const Distribution& d, const Expr& lower, const Expr& upper, const Expr& by_tails);

}  // namespace bayes
