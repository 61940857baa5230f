#pragma once

// The standard normal distribution.

#include "stdlib/math/tails.h"

namespace bayes {

LogTails normal_tails(double z);

/// The inverse cdf, to a few units in the last place. Infinite at 0 and 1, and NaN outside them.
double normal_quantile(double p);

}  // namespace bayes
