#pragma once

// Several independent counts have far more combinations than their totals and extremes have values. So they
// are taken one at a time, and combinations that agree on those are merged.

#include "runtime/infer/plan/scene.h"
#include "runtime/marginal/marginal.h"

namespace bayes {

struct Outcomes {
  /// In no order. A value may be repeated.
  std::vector<Atom> atoms;
  /// The probability of what was too unlikely to follow.
  double omitted = 0;
};

/// Of the scene's target, down to combinations whose probability is `least`. Nothing unless the scene is
/// three or more such counts, and the work is moderate.
std::optional<Outcomes> outcomes_of(const Scene& scene, double least);

/// The mean of the target, if those give it to rounding.
std::optional<Estimate> mean_by_outcomes(const Scene& scene);

}  // namespace bayes
