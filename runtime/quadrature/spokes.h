#pragma once

// A sum of squares has its least value amid the mass, so its level sets close up and any parallel lines touch
// them. Lines that start at that point cross each of them once.

#include "runtime/quadrature/layout.h"

namespace bayes {

/// Where a quantity is least or greatest, in standard units.
struct Hub {
  std::vector<double> point;
  /// Orthonormal. The quantity bends along the first few, and is level along any other.
  std::vector<std::vector<double>> axes;
  /// For each of those few, a length. Their product is 1.
  std::vector<double> lengths;
};

/// Nothing unless there is one near the mass, at which the quantity bends in two directions or more.
std::optional<Hub> hub_of(const Tape& quantity, const StandardFrame& frame);

Layout spokes(const StandardFrame& frame, const Hub& hub, TransectSteps steps);

}  // namespace bayes
