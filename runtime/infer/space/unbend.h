#pragma once

// Mapping a bounded unknown to the real line bends any ridge that it shares with others. A sampler does
// better with a straight ridge that stops at a wall.

#include "runtime/infer/space/problem.h"
#include "runtime/quadrature/peak.h"

namespace bayes {

/// For each unknown, whether the ridge through the peak is much straighter in its own units than on its axis.
std::vector<bool> bending_axes(const Chart& chart, const Integrand& integrand, const Peak& peak);

/// The peak with those unknowns in their own units.
Peak unbent(const Chart& chart, const std::vector<bool>& bends, Peak peak);

}  // namespace bayes
