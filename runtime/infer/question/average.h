#pragma once

#include "runtime/infer/engine.h"

namespace bayes {

Estimate expectation(Engine& engine, const Expr& q);
Estimate covariance(Engine& engine, const Expr& q, const Expr& r);

/// How good an expectation must be.
struct Demand {
  /// Multiplies the tolerance, for a caller that will take a root of the result or add it to something
  /// larger.
  double slack = 1;
  /// The tolerance of a probability is absolute, though a tiny one keeps its leading digits.
  bool is_probability = false;
};

/// The expectation of a formula within one scene, by closed forms as far as they go.
Estimate mean_in(Engine& engine, const Scene& scene, const Expr& formula, double slack = 1);

Estimate covariance_in(Engine& engine, const Scene& scene, const Expr& q, const Expr& r);

/// The expectation of the scene's one target, by numerical integration over all of the scene.
Estimate integrate_target(Engine& engine, const Scene& scene, Demand demand);

/// inf, -inf or NaN if the expectation of the scene's one target does not exist.
std::optional<double> divergence_of_target(const Scene& scene);

/// Whether a scene has too many dimensions for a rule, so that it must be drawn from.
bool needs_draws(const Scene& scene);

}  // namespace bayes
