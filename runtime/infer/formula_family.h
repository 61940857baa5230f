#pragma once

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// `Density` or, when discrete, `Mass`: proportional to `formula` in the variable `point`, and normalised
/// at each value of whatever else the formula uses. Refuses an infinite or zero integral.
Distribution formula_distribution(const Expr& formula, VarId point, const Expr& lower, const Expr& upper,
                                  bool discrete);

}  // namespace bayes
