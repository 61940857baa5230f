#pragma once

#include <functional>
#include <vector>

#include "stdlib/math/estimate.h"

namespace bayes {

/// Where a smooth function changes sign within `reach` of 0. A scan in unit steps from `offset` brackets the
/// roots. Where it nears zero without crossing, the turning point is found too, as a pair may lie between
/// steps.
std::vector<Estimate> roots_of(const std::function<Estimate(double)>& f, double reach, double offset);

}  // namespace bayes
