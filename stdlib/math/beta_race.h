#pragma once

#include "stdlib/math/tails.h"

namespace bayes {

struct BetaShapes {
  double a;
  double b;
};

/// log P(U < V) and log P(U > V) for independent beta variables, in bounded time for any shapes. The tails of
/// the beta-binomial, the beta negative binomial and the hypergeometric all have this form.
LogTails beta_race(BetaShapes u, BetaShapes v);

}  // namespace bayes
