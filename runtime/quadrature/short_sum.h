#pragma once

#include <optional>

#include "runtime/quadrature/integrand.h"

namespace bayes {

/// The log of the sum over a function's last axis, from `lower` to `upper`, with the other axes fixed.
/// Nothing unless its first few terms hold all of it, as far as a look at ever more distant ones shows.
std::optional<double> short_sum(const Integrand& f, std::span<const double> fixed, double lower,
                                double upper);

}  // namespace bayes
