#pragma once

#include "runtime/quadrature/lattice_values.h"

namespace bayes {

/// The nodes of a lattice that matter, in lexicographic order.
struct Footprint {
  std::vector<Run> runs;
  /// With the stretch's Jacobian.
  std::vector<double> log_values;
};

/// Spreads from the given runs to every node within `depth` of the highest, and to those next to them.
/// A `margin` of more nodes on each new row saves coming back for its ends. Nothing if that is more than
/// `most_nodes`.
std::optional<Footprint> flood(LatticeValues& values, std::size_t dimension, std::span<const Run> start,
                               double depth, int margin, std::size_t most_nodes);

}  // namespace bayes
