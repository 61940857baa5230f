#pragma once

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// The greatest or the least of so many independent draws from a distribution without atoms.
Distribution extreme_of(const Distribution& each, std::size_t count, bool is_greatest);

}  // namespace bayes
