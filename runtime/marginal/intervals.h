#pragma once

// Credible sets and modes of any Marginal.

#include "runtime/marginal/marginal.h"

namespace bayes {

/// Both ends are included.
struct CredibleInterval {
  Estimate lower;
  Estimate upper;
  Estimate mass;
};

/// The mass exceeds the level where an end falls on an atom.
CredibleInterval equal_tailed(const Marginal& marginal, double level);

struct DensestSet {
  /// From left to right.
  std::vector<CredibleInterval> pieces;
  /// Other sets are just as dense, and this is the leftmost.
  bool tied = false;
};

/// The highest-density set. Atoms are taken first, and a run of integers is one piece.
DensestSet highest_density(const Marginal& marginal, double level);

/// The most probable atom if there are atoms, or else where the density is highest. Ties go to the left.
Estimate mode(const Marginal& marginal);

/// The interquartile range, or a wider range where that is 0: the scale of a quantity without an sd.
double quartile_spread(const Marginal& marginal);

/// The largest error of the median and the 95% interval, as a multiple of what the tolerance allows.
double shortfall(const Marginal& marginal, double tolerance);

}  // namespace bayes
