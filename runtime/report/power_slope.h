#pragma once

// A moment of the log likelihood or the log prior is also a derivative with respect to a power on it.
// Refitting at nearby powers keeps the plan's eliminations, where integrating the formula itself would undo
// them.

#include "runtime/infer/posterior.h"

namespace bayes {

class PowerSlope {
 public:
  /// No work is done until it is asked.
  PowerSlope(const Posterior& posterior, double Model::*power);

  /// d answer / d log(power). Nothing if a powered model is improper, or too roughly integrated to
  /// difference.
  [[nodiscard]] std::optional<Estimate> of(const std::function<Estimate(const Posterior&)>& answer) const;

 private:
  std::vector<Posterior> powered_;
};

/// Whether the formula has so many variables that refitting is the better way.
bool is_wide(const Model& model, const Expr& formula);

}  // namespace bayes
