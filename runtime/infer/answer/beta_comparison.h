#pragma once

#include "runtime/infer/plan/scene.h"

namespace bayes {

/// The mean of a scene's target, if that is a product of two independent beta variables and the event that
/// one is below the other. The chance to win an A/B test has this form, and so has each piece of its expected
/// loss.
std::optional<Estimate> beta_comparison(const Scene& scene);

}  // namespace bayes
