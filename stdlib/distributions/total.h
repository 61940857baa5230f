#pragma once

#include "stdlib/distributions/distribution.h"

namespace bayes {

/// The distribution of the total of so many independent rows, if it has a closed form. For like rows the
/// total then tells all that they do about a chance, a rate or a mean. The arguments have size 1, or a row
/// for each.
std::optional<Distribution> total_of(const Distribution& each, std::size_t rows);

/// Independent variables have a total in closed form if this is the same for all, as for binomials with one
/// chance. Nothing if the family has no such totals.
std::optional<std::uint64_t> kind_of_summand(const Distribution& law);
/// They are all of one kind.
Distribution total_of(std::span<const Distribution> summands);

}  // namespace bayes
