#pragma once

#include "stdlib/math/tails.h"

namespace bayes {

struct BetaShapes {
  double a;
  double b;
};

/// log P(U < V) and log P(U > V) for independent beta variables, in bounded time for any shapes. The tails of
/// the beta-binomial, the beta negative binomial and the hypergeometric all have this form.
/// A quick series serves if its relative error is within the tolerance.
LogTails beta_race(BetaShapes u, BetaShapes v, double tolerance = 1e-13);

/// log(B(u.a + v.a, u.b + v.b) / (B(u.a, u.b) B(v.a, v.b))). One more success for U lowers P(U < V) by that
/// ratio over u.a, and one more for V raises it by the same over v.a.
Estimate log_overlap(BetaShapes u, BetaShapes v);

}  // namespace bayes
