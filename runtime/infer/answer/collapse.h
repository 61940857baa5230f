#pragma once

#include "runtime/infer/plan/scene.h"

namespace bayes {

/// Shortens a scene's chain without changing its targets' distribution: a parent with one conjugate child
/// joins it in a predictive, and a linear combination of normal links becomes one link.
void collapse(Scene& scene);

/// Replaces several counts or waits that appear only in one total by that total, if it can.
bool merge_totals(Scene& scene);

/// Replaces the rows of a tally, such as sum(life > 300), by binomial counts, if each row has a link of its
/// own.
bool merge_tallies(Scene& scene);

/// Replaces the links that appear only in one max or min by one link for that, where it helps.
bool merge_extremes(Scene& scene);

/// The scene with one link's distribution replaced by one of its alternatives.
Scene with_alternative(Scene scene, std::size_t link, const Distribution& part);

/// Whether the link must be split into alternatives before it can be integrated.
bool has_alternatives(const Link& link);

}  // namespace bayes
