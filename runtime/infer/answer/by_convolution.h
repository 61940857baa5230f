#pragma once

// Questions about a sum or a product of several independent links, from the marginal that a convolution
// gives. Each has no answer if that is too small for the marginal's absolute error.

#include "runtime/infer/engine.h"

namespace bayes {

/// The scene's target is a comparison.
std::optional<Estimate> chance_by_convolution(const Scene& scene, Accuracy accuracy);

/// The scene's target is max(x, 0) or min(x, 0), as an expected loss is, or abs(x).
std::optional<Estimate> excess_by_convolution(const Scene& scene, Accuracy accuracy);

}  // namespace bayes
