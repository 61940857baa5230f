#pragma once

#include "runtime/infer/plan/scene.h"

namespace bayes {

/// Formulas that add up to a short sum, and that need no link or core in common. Just the sum itself if it
/// has no such parts.
std::vector<Expr> independent_terms(const Scene& scene, const Expr& sum);

/// The same for the factors of a product, a quotient or an exponential.
std::vector<Expr> independent_factors(const Scene& scene, const Expr& product);

}  // namespace bayes
