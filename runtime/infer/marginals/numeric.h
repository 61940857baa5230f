#pragma once

// The marginals that come from numerical integration.

#include "runtime/infer/answer/draws.h"
#include "runtime/infer/engine.h"

namespace bayes {

/// The distribution of a quantity, within one scene.
MarginalPtr marginal_in(Engine& engine, Scene scene);

/// The same for a quantity that has no atoms and no closed form.
MarginalPtr continuous_marginal(Engine& engine, Scene scene);

/// A monotone function of a sum or a product of independent links. Null for anything else, or if it misses
/// the tolerance.
MarginalPtr convolved_marginal(const Scene& scene, Accuracy accuracy);

/// Whether a limit on the target is one on a link whose tail is a closed form, which leaves its probability
/// one dimension fewer.
bool has_closed_tail(const Scene& scene);

/// Where a formula in the problem's unknowns roughly lies.
Guess guess_of(const Expr& q, const Problem& joint);

/// The density that a profile holds on the scale's axis. `slack` is added to the error of every probability.
/// The quantity may have a narrower range than the scale.
MarginalPtr profile_marginal(Profile profile, Scale scale, double slack, int dimension,
                             const Bounds& range = {});

/// The marginal of one of a space's continuous unknowns, whose rule is not cubature.
MarginalPtr unknown_marginal(Engine& engine, const SpacePtr& space, std::size_t position);

/// The average over a cloud of a conditional log density in `point` and the cloud's variables.
MarginalPtr mixture_marginal(const Cloud& cloud, const Expr& log_density, const Unknown& point,
                             double tolerance);

struct LatticeMixture {
  MarginalPtr marginal;
  /// The one most to blame for the error.
  std::size_t coarsest_axis = 0;
};

/// The same over a space's lattice and its shifted copy. Their difference shows what parity classes hide:
/// nodes of little weight whose densities are narrower than a step.
LatticeMixture mixture_on_lattice(const SpacePtr& space, const Lattice& lattice, const Expr& log_density,
                                  const Unknown& point, double tolerance);

/// A quantity's law given a core's unknowns.
struct NarrowLink {
  Expr log_density;
  /// Its location and scale.
  std::array<Expr, 2> frame;
  /// Only if it has a variance too.
  std::optional<Expr> mean;
};

/// The same over a core, for a link that follows it too closely for its nodes. Null if it misses the
/// tolerance.
MarginalPtr recentred_marginal(Engine& engine, const Space& core, const NarrowLink& link,
                               const Unknown& point);

/// The tolerance is in standard deviations, or in interquartile ranges if the target has none.
MarginalPtr sampled_marginal(Draws draws, Expr target, double tolerance, bool has_sd);

/// A marginal that takes one integral for each probability: the last resort, and exact for discrete
/// quantities. `atoms` holds the places where there may be any, or nothing if those are too many to list.
MarginalPtr cdf_marginal(std::shared_ptr<Engine> engine, Scene scene, Guess guess,
                         std::optional<std::vector<double>> atoms, bool has_density);

}  // namespace bayes
