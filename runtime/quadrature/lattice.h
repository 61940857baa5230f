#pragma once

// The trapezoid rule on a lattice, for smooth functions with one peak in up to three dimensions.
//
// Each axis is stretched by a sinh, so that tails fall fast, and the first pass fits that to any skew. The
// lattice grows from the peak until it covers the mass, whatever its shape. The rule converges exponentially,
// so the difference between the odd and the even nodes of a line, squared, measures that line's error
// (Trefethen and Weideman 2014, SIAM Review 56).

#include <memory>
#include <numeric>
#include <optional>

#include "runtime/quadrature/flood.h"
#include "runtime/quadrature/nodes.h"
#include "stdlib/work/once.h"

namespace bayes {

/// The totals of a value over the nodes at each index of one axis, from `first` on.
struct Slices {
  int first = 0;
  std::vector<double> totals;
  /// The same with a row for each class of nodes.
  std::vector<double> by_class;
};

/// What one pass leaves for the next to be compared with.
struct Pass {
  /// Each axis's error, as its lines tell it, and with what the comparison adds.
  std::vector<double> line_errors;
  std::vector<double> errors;
  /// Each axis's part of the error that the change in the total, and in the moments, shows.
  std::vector<std::array<double, 2>> changes;
  /// All the nodes, and those inside the rim.
  std::vector<Run> runs;
  std::vector<Run> inner_runs;

  [[nodiscard]] double line_error() const { return std::reduce(line_errors.begin(), line_errors.end()); }
  [[nodiscard]] double error() const { return std::reduce(errors.begin(), errors.end()); }
};

class Lattice {
 public:
  LatticeFrame frame;
  /// As in Nodes, but in the order of the pass's runs. A pass that is not the last has no doubts.
  std::vector<double> weights;
  std::vector<double> doubts;
  Estimate log_integral;
  /// Of the weights and of the doubts.
  std::vector<Slices> slices;
  std::vector<Slices> doubted_slices;
  Pass pass;
  /// The pass before or a shifted copy, and the share of a difference from it that may be this one's error.
  std::shared_ptr<const Lattice> witness;
  double unsettled = 1;

  /// For a formula in one axis, those of a class in the same slice are merged where they can be. Thread-safe.
  [[nodiscard]] const Nodes& nodes(std::optional<std::size_t> only_axis = {}) const;
  /// The same nodes, half a step further along every axis. Its leading errors are this one's, with the other
  /// sign. Thread-safe.
  [[nodiscard]] const std::shared_ptr<const Lattice>& shifted(const Integrand& f) const;

 private:
  mutable Once shifted_once_;
  mutable std::shared_ptr<const Lattice> shifted_;
  mutable std::array<Once, kMostLatticeAxes + 1> made_;
  mutable std::array<Nodes, kMostLatticeAxes + 1> nodes_;
};

/// Along each axis, from values in the order of the runs.
std::vector<Slices> slices_of(std::span<const Run> runs, std::size_t dimension,
                              std::span<const double> values);

/// A frame that fits the peak. With `slice_all`, it is sheared only if that saves much.
std::optional<LatticeFrame> frame_for(const Peak& peak, bool slice_all);

/// Shrinks the frame's steps until the error meets the tolerance. Null if the function turns out not to be
/// smooth, or if that would take more than `most_nodes`.
std::unique_ptr<Lattice> integrate_lattice(const Integrand& f, const LatticeFrame& frame, double tolerance,
                                           std::size_t most_nodes);

/// One more pass, with each step multiplied by its shrink, and tails followed down to the given tolerance.
std::unique_ptr<Lattice> refine_lattice(const Integrand& f, const Lattice& coarse,
                                        std::span<const double> shrinks, double tolerance,
                                        std::size_t most_nodes);

/// The slices half a step beyond the lattice's own, along one axis.
Slices midway_slices(const Integrand& f, const Lattice& lattice, std::size_t axis);

/// Whether the nodes reach a peak, closely enough to see it.
bool covers(const Lattice& lattice, const Peak& peak);

/// Whether the formula has a kink among nodes that carry more than the given weight in all.
bool has_kink_among(const Expr& formula, std::span<const VarId> ids, const Nodes& nodes, double negligible);

}  // namespace bayes
