#pragma once

#include <functional>
#include <optional>

#include "stdlib/math/estimate.h"

namespace bayes {

/// The integral over the whole line of a costly function that may have corners, from its values within
/// `reach` of 0. Nothing if it is not falling at the ends, or misses the tolerance, which is relative
/// above 1. No two samples are further apart than the gap.
std::optional<Estimate> integrate_by_panels(const std::function<Estimate(double)>& f, double reach,
                                            double gap, double tolerance);

}  // namespace bayes
