#pragma once

#include "runtime/infer/space/space.h"

namespace bayes {

/// The mean of a formula in the root of a sum of squares, such as a distance or a standard deviation. That
/// has a sharp point, which a lattice cannot follow but spokes from it can. Nothing for another formula, or
/// if the error would exceed what is allowed.
std::optional<Estimate> mean_by_spokes(const Space& space, const Expr& g, double allowed);

}  // namespace bayes
