#pragma once

// Questions that need more than one scene's mean or marginal.

#include "runtime/infer/engine.h"

namespace bayes {

std::vector<Pointwise> pointwise_accuracy(Engine& engine, bool leave_out);

std::vector<PlanStep> describe_plan(Engine& engine);

/// Adds the scene's weighted joint density of its two targets to a grid, whose rows run along x.
void add_joint_density(const Scene& scene, std::span<const double> xs, std::span<const double> ys,
                       std::vector<double>& grid);

}  // namespace bayes
