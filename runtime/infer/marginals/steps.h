#pragma once

// Quantities that move in steps, since they are functions of whole numbers: round(p, 1), or log(n + 1).

#include "runtime/infer/engine.h"
#include "stdlib/work/refusal.h"

namespace bayes {

Refusal too_many_values();

/// The values of such a formula, from the likely values of each of its whole parts.
std::vector<double> step_values(Engine& engine, const Scene& scene, const Expr& formula);

/// The formula with those short totals written out whose rows have corners, at which they may rest.
Expr with_steps_written_out(const Expr& q);

/// The places where a formula that has a density may also rest, with each link free or at one of its points.
/// Nothing if they are too many to list.
std::optional<std::vector<double>> resting_values(Engine& engine, const Scene& scene, const Expr& q);

/// How far rounding may move the scene's target, if it is a sum whose terms may cancel.
double blur_of(const Scene& scene);

/// The marginal of the scene's target, as an image of that of its one whole part.
MarginalPtr marginal_by_steps(Engine& engine, const Scene& scene, const Expr& part);

/// The same for a formula in a few counts that share parameters, from the chance of each combination. Null
/// for anything else, or if it misses the tolerance.
MarginalPtr marginal_by_table(Engine& engine, const Scene& scene);

/// The same for a few whole values, such as a rank's, by counting draws from a Gaussian block. Null for
/// anything else.
MarginalPtr marginal_by_counting(const Scene& scene, double tolerance);

}  // namespace bayes
