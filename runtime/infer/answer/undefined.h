#pragma once

// Where a formula has no finite value on a whole region, which integration might never sample.

#include "runtime/infer/engine.h"

namespace bayes {

/// Whether it takes a logarithm, root or power of a negative number with a probability that is not
/// negligible.
bool may_be_undefined(Engine& engine, const Expr& q);

/// Whether it divides 0 by 0 so often that its quantiles would show it.
bool may_be_zero_over_zero(Engine& engine, const Expr& q);

/// The mean that those regions force: NaN if it may be undefined, and inf, -inf or NaN if it divides by a
/// count or a step function that may be 0, or takes its logarithm.
std::optional<double> forced_mean(Engine& engine, const Expr& whole);

}  // namespace bayes
