#pragma once

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// The distribution of the total of so many independent rows, if it has a closed form. For like rows the
/// total then tells all that they do about a chance, a rate or a mean. The arguments have size 1, or a row
/// for each.
std::optional<Distribution> total_of(const Distribution& each, std::size_t rows);

}  // namespace bayes
