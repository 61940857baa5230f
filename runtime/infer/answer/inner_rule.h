#pragma once

// Under a small core, an integral over a link at each of the core's nodes costs far less than a rule over
// them all.

#include "runtime/infer/plan/scene.h"

namespace bayes {

/// Whether the scene is one core with few nodes, and so many continuous links that hang from it alone.
bool has_small_core(const Scene& scene, std::size_t links);

/// Takes the scene's one link out in that way. False if the target is not positive, bounded and smooth in it.
bool integrate_link_inside(Scene& scene);

/// If the target compares two links with costly tails, 1 plus its probability given the core. The 1 makes the
/// integral's relative error an absolute one, which is all that a table of tails can support.
std::optional<Expr> one_plus_comparison(const Scene& scene);

}  // namespace bayes
