#pragma once

#include <span>

#include "runtime/marginal/marginal.h"

namespace bayes {

/// The smallest x whose cdf reaches p, by inverting the tails. The places are in increasing order, and
/// include every atom unless the support is whole.
Estimate quantile_by_tails(const Marginal& marginal, std::span<const double> places, double p);

}  // namespace bayes
