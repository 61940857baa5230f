#pragma once

// A trial with interim looks has a path for every combination of its batches. But each look sees only the
// running total of each arm, so paths that reach the same totals are taken together.

#include "runtime/repeat/experiment.h"

namespace bayes {

struct Look {
  /// The variable for the total so far.
  VarId total;
  /// The number of trials, or of Poisson counts, that it covers.
  double size;
};

/// In order.
using Arm = std::vector<Look>;

struct Looks {
  /// Its data are the totals. Each has its own distribution, but the generator does not know how those of
  /// one arm depend on each other.
  Experiment experiment;
  std::vector<Arm> arms;
};

/// Nothing unless the data are binomial or Poisson, and the quantities look at some arm more than once.
std::optional<Looks> as_looks(const Experiment& experiment);

/// Nothing unless the arms are independent, and each look but the last only decides which way to go on.
std::optional<std::vector<Estimate>> sum_over_paths(const Looks& looks);

}  // namespace bayes
