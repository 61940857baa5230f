#pragma once

#include "runtime/infer/plan/scene.h"

namespace bayes {

/// Integrates out a link in which the scene's target is a polynomial, by that link's moments. False if there
/// is none.
bool take_polynomial(Scene& scene);

}  // namespace bayes
