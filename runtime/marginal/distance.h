#pragma once

#include "runtime/marginal/marginal.h"

namespace bayes {

/// The largest difference in the probability of any set. `b` has no atoms.
Estimate total_variation(const Marginal& a, const Marginal& b);

}  // namespace bayes
