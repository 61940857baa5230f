#pragma once

#include "runtime/infer/plan/scene.h"

namespace bayes {

/// Integrates out a link that the scene's target only bounds, by the chance that it lies within those bounds.
/// False if there is none.
bool take_tail(Scene& scene);

}  // namespace bayes
