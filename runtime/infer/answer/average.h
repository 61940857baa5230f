#pragma once

#include "runtime/infer/engine.h"

namespace bayes {

Estimate expectation(Engine& engine, const Expr& q);
Estimate covariance(Engine& engine, const Expr& q, const Expr& r);

/// How good an expectation must be.
struct Demand {
  enum class Kind {
    /// The tolerance is a share of the formula's spread, and of its size if it keeps one sign.
    Location,
    /// The tolerance is absolute, though a tiny probability keeps its leading digits.
    Probability,
    /// The tolerance is relative.
    Variance
  };
  Kind kind = Kind::Location;
  /// The part of the whole quantity's spread, or variance, that the formula no longer shows.
  double hidden = 0;
};

/// The expectation of a formula within one scene, by closed forms as far as they go.
Estimate mean_in(Engine& engine, const Scene& scene, const Expr& formula, Demand demand = {});

/// Another way to the same number, which may have none to give.
using Detour = std::function<std::optional<Estimate>()>;

/// The expectation of the scene's one target, by numerical integration over all of the scene. If the nodes at
/// hand cannot follow it, the detour is tried before a new integral.
Estimate integrate_target(Engine& engine, const Scene& scene, Demand demand, const Detour& detour = {});

/// The probability that an event keeps one variable within fixed bounds, from that variable's marginal.
/// Nothing for another event, or if it is too small for the marginal's digits.
std::optional<Estimate> window_probability(const Expr& event, const Expr& leaf, double tolerance,
                                           const std::function<MarginalPtr()>& marginal_of_leaf);

/// inf, -inf or NaN if the expectation of the scene's one target does not exist.
std::optional<double> divergence_of_target(const Scene& scene);

/// Whether a scene has too many dimensions for a rule, so that it must be drawn from.
bool needs_draws(const Scene& scene);

/// Whether it must, for a target in the effects of a Gaussian block. Those move together, which leaves each
/// piece of a question a hard integral.
bool has_drawn_block(const Scene& scene);

}  // namespace bayes
