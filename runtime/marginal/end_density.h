#pragma once

#include <functional>

#include "stdlib/math/estimate.h"

namespace bayes {

/// The limit of a density at a point, which may be 0 or infinite, given its value a small gap away. The gap
/// is a probability, or a share of the distribution's spread.
Estimate density_at_end(const std::function<Estimate(double gap)>& density);

}  // namespace bayes
