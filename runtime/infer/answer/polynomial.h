#pragma once

// Averaging a polynomial over one link, from that link's moments.

#include "runtime/infer/plan/scene.h"

namespace bayes {

/// Beyond the second degree the link is normal.
Expr mean_of_polynomial(const Expr& g, int degree, const Link& link, const Expr& centre,
                        const Expr& variance);

/// Whether the scene's target has infinite parts of both signs, which averaging over the link first would
/// hide, as in a normal whose scale is Cauchy.
bool diverges_both_ways(const Scene& scene, const Link& link, int degree, const Expr& centre,
                        const Expr& variance);

}  // namespace bayes
