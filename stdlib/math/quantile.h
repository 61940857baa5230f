#pragma once

// Inverting a cdf: the one solver behind every quantile without a formula.

#include "stdlib/math/bounds.h"
#include "stdlib/math/roots.h"
#include "stdlib/math/tails.h"

namespace bayes {

/// The smallest x whose cdf reaches p, with an error that covers the tails' own errors.
/// `guess` gives a rough quantile for any probability, or NaN.
Estimate solve_quantile(const std::function<LogTails(double)>& tails, const RealFunction& guess,
                        const Bounds& support, double p);

/// A cdf that is this close to p, within its error, is taken to equal it: exact ties are common, and
/// such near misses are not.
inline constexpr double kTieTolerance = 1e-6;

}  // namespace bayes
