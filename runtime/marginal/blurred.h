#pragma once

#include "runtime/marginal/marginal.h"

namespace bayes {

/// The same marginal, which has a density and no atoms, once the error and the dimension of `doubt` are added
/// to those of every probability.
MarginalPtr blurred_marginal(MarginalPtr base, Estimate doubt);

}  // namespace bayes
