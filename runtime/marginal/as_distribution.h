#pragma once

#include "runtime/marginal/marginal.h"

namespace bayes {

/// A marginal with a density and no atoms, as a distribution that formulas can use. They take it as exact.
Distribution as_distribution(MarginalPtr marginal);

}  // namespace bayes
