#pragma once

// Where a formula in continuous variables can, or cannot, take one exact value.

#include "runtime/infer/plan/scene.h"

namespace bayes {

/// The finite constants at which a piecewise formula may rest.
std::vector<double> plateaus_of(const Expr& x);

/// Continuous quantities are equal with probability 0, which a grid that happens to hit the point cannot
/// know. This puts 0 for each such equality.
Expr without_coincidences(const Expr& formula, const Scene& scene);

}  // namespace bayes
