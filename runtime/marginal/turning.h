#pragma once

#include "runtime/marginal/marginal.h"

namespace bayes {

/// The distribution of a smooth f(X) that algebra cannot invert, where X has only a density. `forward` has
/// size 1 and uses only the variable `id`. Null if it turns more than a few times.
MarginalPtr turning_marginal(MarginalPtr base, VarId id, const Expr& forward);

}  // namespace bayes
