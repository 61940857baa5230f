#pragma once

#include <functional>

#include "stdlib/math/estimate.h"

namespace bayes {

/// The density at x, from the masses of short ranges within two steps of it. It may jump nearby, or be
/// infinite at x.
Estimate slope_of_cdf(const std::function<Estimate(double from, double to)>& mass, double x, double step);

}  // namespace bayes
