#pragma once

#include "runtime/marginal/marginal.h"

namespace bayes {

/// The distribution of floor(X + shift), where X has a density and no atoms.
MarginalPtr rounded_marginal(MarginalPtr base, double shift);

}  // namespace bayes
