#pragma once

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// The number of successes in independent trials that each have a chance of their own. It has no digits for a
/// probability below 1e-300.
Distribution unequal_trials(std::vector<Expr> chances);

}  // namespace bayes
