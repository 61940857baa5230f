#pragma once

#include "runtime/infer/posterior.h"

namespace bayes {

/// The values of one discrete variable that matter, in increasing order, with their marginal probabilities.
struct DataAxis {
  VarId id = 0;
  std::vector<double> values = {};
  std::vector<Estimate> masses = {};
  /// The probability of the values left out.
  double omitted = 0;
  /// The same with an allowance for a quantity that goes on growing beyond the ends.
  double omitted_if_growing = 0;
};

/// Nothing if the variable has too many likely values.
std::optional<DataAxis> axis_of(const Posterior& generator, VarId id);

}  // namespace bayes
