#pragma once

#include "bayes/quantity.h"
#include "runtime/eval/value.h"
#include "runtime/infer/posterior.h"

namespace bayes {

struct Quantity::State {
  /// The expression as typed, for messages.
  eval::ProgramPtr program;
  Posterior posterior;
  Expr value;
  MarginalPtr marginal;
};

}  // namespace bayes
