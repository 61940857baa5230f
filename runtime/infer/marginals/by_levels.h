#pragma once

#include "runtime/infer/space/space.h"
#include "runtime/marginal/marginal.h"

namespace bayes {

/// The marginal of any smooth formula in the two or three unknowns of a lattice, which lies in the range.
/// Null for another rule, or if it misses the tolerance. It tries much longer if no other route is quick.
MarginalPtr marginal_by_levels(const SpacePtr& space, const Expr& q, const Bounds& range, bool is_last_hope);

/// Then each of its probabilities is an integral along every line.
bool is_by_levels(const Marginal& marginal);

}  // namespace bayes
