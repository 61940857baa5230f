#pragma once

#include "runtime/infer/plan/scene.h"

namespace bayes {

/// What the mean of the scene's target may lose where a proportion is so close to 1 that it rounds to it.
/// The space is the scene's own.
double error_near_one(const Scene& scene, const Space& space);

}  // namespace bayes
