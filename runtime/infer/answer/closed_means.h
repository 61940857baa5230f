#pragma once

// Links whose part in the mean of the scene's target has a closed form. Each rule is false if it does not
// apply.

#include "runtime/infer/plan/scene.h"

namespace bayes {

/// Makes a log-normal link of a normal one that appears only in its exponential, whose moments are then
/// closed.
bool take_exponential(Scene& scene);

/// The mean of a number to the power of a Poisson or binomial count, from its generating function.
bool take_power(Scene& scene);

/// Integrates out a lifetime that the target uses only in its lesser with a limit, as a restricted mean does.
bool take_limit(Scene& scene);

/// Integrates out a normal link that the target uses only in one normal cdf, as a probit model's mean does.
bool take_normal_cdf(Scene& scene);

}  // namespace bayes
