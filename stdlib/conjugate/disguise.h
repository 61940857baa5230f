#pragma once

#include <optional>

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// The catalogue's distribution that is in proportion to a formula in `leaf` between two limits, read off the
/// formula's logarithm. Nothing unless its arguments are valid whatever the unknowns in them turn out to be.
std::optional<Distribution> family_behind(const Expr& log_formula, const Expr& leaf, const Support& limits);

}  // namespace bayes
