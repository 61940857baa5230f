#pragma once

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// The whole numbers that a count with constant arguments may take, in order, less any tail whose log
/// probability is below the cut. Nothing if there are more than 100,000. `middle` is a typical value.
std::optional<std::vector<double>> likely_counts(const Distribution& law, double middle, double log_cut);

}  // namespace bayes
