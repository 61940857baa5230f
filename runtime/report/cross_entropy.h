#pragma once

// -E[log p(x)] for x drawn from a known truth.

#include "runtime/infer/posterior.h"

namespace bayes {

/// Both distributions have constant arguments. `context` gives the tolerance.
Estimate cross_entropy(const Distribution& truth, const Distribution& forecast, const Posterior& context);

/// The forecast is the posterior distribution of `fresh`, an unobserved variable.
Estimate predictive_cross_entropy(const Distribution& truth, const Posterior& posterior, const Expr& fresh);

}  // namespace bayes
