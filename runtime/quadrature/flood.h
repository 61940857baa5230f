#pragma once

#include <array>

#include "runtime/quadrature/dense.h"
#include "runtime/quadrature/integrand.h"

namespace bayes {

inline constexpr std::size_t kMostLatticeAxes = 3;

/// The node with indices k is at centre + factor * stretch(k * steps).
struct LatticeFrame {
  std::vector<double> centre;
  /// Lower triangular.
  Matrix factor;
  std::vector<double> steps;
  /// Whether the factor has entries off its diagonal. Then only the first axis can be sliced.
  bool sheared = false;
  /// Added to every index.
  double shift = 0;

  static double stretch(double t);
  static double unstretch(double z);
  static double log_slope(double t);
};

/// Nodes that differ only in their last index. Axes that a lattice lacks come first and stay at 0.
struct Run {
  /// Of the first node.
  std::array<int, kMostLatticeAxes> index;
  int count;
};

/// The nodes of a lattice that matter, in lexicographic order.
struct Footprint {
  std::vector<Run> runs;
  /// With the stretch's Jacobian.
  std::vector<double> log_values;
};

/// Spreads from the given runs to every node within `depth` of the highest, and to those next to them.
/// Nothing if that is more than `most_nodes`.
std::optional<Footprint> flood(const Integrand& f, const LatticeFrame& frame, std::span<const Run> start,
                               double depth, std::size_t most_nodes);

/// The log of the integrand at each node of the runs, with the stretch's Jacobian.
std::vector<double> log_values_at(const Integrand& f, const LatticeFrame& frame, std::span<const Run> runs);

/// The coordinates of every `stride`th node of each run, axis by axis.
std::vector<double> coordinates_of(const LatticeFrame& frame, std::span<const Run> runs, int stride);

}  // namespace bayes
