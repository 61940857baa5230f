#pragma once

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// Either chance may be too near 1 to tell the other.
struct Trial {
  Expr success;
  Expr failure;
};

/// The number of successes in independent trials that each have a chance of their own. It has no digits for a
/// probability below 1e-300.
Distribution unequal_trials(std::span<const Trial> trials);

}  // namespace bayes
