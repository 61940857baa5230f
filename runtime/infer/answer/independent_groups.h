#pragma once

#include "runtime/infer/plan/scene.h"

namespace bayes {

/// Formulas that add up to a short sum, and that need no link or core in common. Just the sum itself if it
/// has no such parts.
std::vector<Expr> terms_by_group(const Scene& scene, const Expr& sum);

/// The same for the factors of a product, a quotient or an exponential.
std::vector<Expr> factors_by_group(const Scene& scene, const Expr& product);

/// Whether the scene's target, taken whole, would have to be drawn from, or has a corner in three dimensions.
bool is_worth_grouping(const Scene& scene);

/// Whether a rule for each part is sure to be quicker. Beside draws, a corner or a wave may make it slower.
bool suit_own_rules(const Scene& scene, std::span<const Expr> parts);

/// Whether a part's moment is so far from overflow and underflow that it can be multiplied by the others'.
inline bool is_moderate(Estimate moment) {
  return std::abs(moment.value) > 1e-100 && std::abs(moment.value) < 1e100;
}

}  // namespace bayes
