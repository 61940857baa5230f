#pragma once

// A target's marginal from that of a simpler quantity, of which it is a function. Null if there is none.

#include "runtime/infer/engine.h"

namespace bayes {

/// For a monotone function of one variable.
MarginalPtr marginal_of_mapped_variable(Engine& engine, const Scene& scene);

/// For an absolute value, a square, a quadratic in one variable, or a root or a call of a formula. Null too
/// if it misses the tolerance.
MarginalPtr marginal_of_simpler_part(Engine& engine, const Scene& scene);

}  // namespace bayes
