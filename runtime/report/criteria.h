#pragma once

// Totals of the pointwise predictive accuracies, for `waic`, `loo` and `compare`.

#include "runtime/infer/posterior.h"

namespace bayes {

struct Criterion {
  double n = 0;
  Estimate elpd;
  Estimate p_eff;
  /// The standard error of elpd over data sets; undefined for one observation.
  Estimate se;
  /// The sum of log E[p(y | theta)].
  Estimate fit;

  /// Watanabe's scale.
  [[nodiscard]] Estimate loss_per_observation() const { return -elpd / Estimate{n}; }
};

Criterion waic_of(std::span<const Pointwise> points);
Criterion loo_of(std::span<const Pointwise> points);

}  // namespace bayes
