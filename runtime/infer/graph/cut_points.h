#pragma once

#include "runtime/model/model.h"

namespace bayes {

/// An event that says between which cut points a row lies, as `1 + (z > c1) + (z > c2) == 2` does, as bounds
/// on that row. It stays as it is unless the order of the cut points is known.
Expr with_cut_points_as_bounds(const Model& model, const Expr& event);

}  // namespace bayes
