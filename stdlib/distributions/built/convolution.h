#pragma once

#include "stdlib/distributions/distribution.h"

namespace bayes {

struct SignedCount {
  /// With constant arguments.
  Distribution law;
  bool is_subtracted = false;
};

/// The total of independent counts, from a table of its probabilities. Nothing if that would take long to
/// make. The table leaves out tails below 1e-147, so it does not suit the mean of a formula that grows
/// exponentially or has a pole.
std::optional<Distribution> convolved_counts(std::span<const SignedCount> counts);

}  // namespace bayes
