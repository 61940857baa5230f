#pragma once

#include <functional>
#include <vector>

#include "stdlib/math/estimate.h"

namespace bayes {

/// Where a smooth function changes sign within `reach` of 0. A scan, which starts at `offset` of a step,
/// brackets the roots. Where it nears zero without crossing, the turning point is found too, as a pair may
/// lie between steps.
std::vector<Estimate> roots_of(const std::function<Estimate(double)>& f, double reach, double offset,
                               double step);

}  // namespace bayes
