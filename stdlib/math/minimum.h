#pragma once

#include <functional>

#include "stdlib/math/estimate.h"

namespace bayes {

/// Locates a minimum of a function with errors, given a point `start` of [lower, upper] that is lower than
/// both ends unless it is one of them. `scale` is a distance over which the function changes markedly.
/// The minimum may lie on a kink or an end, and the result's error covers the function's.
Estimate polish_minimum(const std::function<Estimate(double)>& f, double lower, double start, double upper,
                        double scale);

}  // namespace bayes
