#pragma once

#include "runtime/infer/plan/elimination.h"

namespace bayes {

/// The planner could not bring the unknowns down to a core that can be integrated.
struct BeyondReach {
  std::vector<VarId> core;
};

/// The most continuous unknowns in a core.
inline constexpr std::size_t kMostCoreDimensions = 50;

/// Integrates out whatever it can, the largest set first, and integrates the rest numerically.
/// Data that are impossible give a log mass of -inf. Throws BeyondReach.
FitPtr fit_factors(Factors factors, const PlanContext& context);

}  // namespace bayes
