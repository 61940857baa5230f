#pragma once

// Proofs that a quantity is monotone, which let a search replace a scan over data sets.

#include "runtime/model/model.h"

namespace bayes {

/// How a quantity moves, not necessarily strictly, as a variable rises.
enum class Trend { Flat, Rising, Falling, Unknown };

/// From the formula's structure and bounds.
Trend trend_of(const Expr& x, VarId id);

/// How the posterior distribution of `x` shifts as the value seen for `datum` rises, whatever else is seen.
Trend posterior_trend(const Model& model, const Expr& x, VarId datum);

}  // namespace bayes
