#pragma once

// A question about independent groups needs only one quantity from each, such as its median life. That gets a
// marginal of its own, and stands in for the group's unknowns as one link.

#include "runtime/infer/engine.h"

namespace bayes {

/// Null if the scene does not fall into such blocks, or if the result misses the tolerance.
MarginalPtr marginal_by_blocks(Engine& engine, const Scene& scene);

/// The same for the mean of the scene's target.
std::optional<Estimate> mean_by_blocks(Engine& engine, const Scene& scene);

}  // namespace bayes
