#pragma once

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// The greatest or the least of independent draws, one from each of some distributions without atoms.
Distribution extreme_of(std::span<const Distribution> draws, bool is_greatest);

}  // namespace bayes
