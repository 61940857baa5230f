#pragma once

#include <optional>

#include "runtime/infer/space/problem.h"
#include "runtime/quadrature/peak.h"

namespace bayes {

/// Whether an axis is on the scale of its unknown. One that is already a logarithm needs no further stretch
/// to reach its tails.
bool is_plain_axis(const Problem& problem, const Chart& chart, std::size_t axis);

/// inf, -inf or NaN if a formula's expectation is lost along a ridge or a neck, which no straight ray
/// follows. It integrates the other axes out at places far along each one, so it suits only two or three.
std::optional<double> divergence_of_marginals(const Problem& problem, const Chart& chart, const Peak& peak,
                                              const Expr& formula);

}  // namespace bayes
