#pragma once

// The trapezoid rule on a lattice, for smooth functions with one peak in up to three dimensions.
//
// Each axis is stretched by a sinh, so that tails fall fast, and the lattice grows from the peak until it
// covers the mass, whatever its shape. The rule converges exponentially, so the difference between the odd
// and the even nodes of a line, squared, measures that line's error (Trefethen and Weideman 2014, SIAM Review
// 56).

#include <memory>
#include <mutex>
#include <optional>

#include "runtime/quadrature/flood.h"
#include "runtime/quadrature/nodes.h"

namespace bayes {

/// The lattice's mass at each index of one axis, from `first` on.
struct Slices {
  int first = 0;
  std::vector<double> masses;
  std::vector<double> doubts;
};

/// What one pass leaves for the next to be compared with.
struct Pass {
  /// Each axis's error, as its lines and as the pass before tell it.
  std::vector<double> line_errors;
  std::vector<double> errors;
  /// How many came before, and each axis's part of the error that the change since the last one shows.
  int number = 0;
  std::vector<std::array<double, 2>> changes;
  double log_integral = 0;
  /// The mean and the mean square along each axis, before the stretch.
  std::vector<std::array<double, 2>> moments;
  std::vector<double> steps;
  /// All the nodes, and those inside the rim.
  std::vector<Run> runs;
  std::vector<Run> inner_runs;
};

class Lattice {
 public:
  LatticeFrame frame;
  /// As in Nodes, but in the order of the pass's runs.
  std::vector<double> weights;
  std::vector<double> doubts;
  Estimate log_integral;
  std::vector<Slices> slices;
  Pass pass;
  /// The pass before, and the share of a change since then that may still be error.
  std::unique_ptr<Lattice> coarser;
  double unsettled = 1;

  /// For a formula in one axis, those of a class in the same slice are merged where they can be. Thread-safe.
  [[nodiscard]] const Nodes& nodes(std::optional<std::size_t> only_axis = {}) const;

 private:
  mutable std::array<std::once_flag, kMostLatticeAxes + 1> made_;
  mutable std::array<Nodes, kMostLatticeAxes + 1> nodes_;
};

/// Their masses alone, from weights in the order of the runs.
std::vector<Slices> slices_of(std::span<const Run> runs, std::size_t dimension,
                              std::span<const double> weights);

/// Fills in the slices, the doubts and the pass's errors. False if the lattice sprawls too far for that.
bool assess(Lattice& lattice, const Pass& before, double rounding);

/// A frame that fits the peak. With `slice_all`, it is sheared only if that saves much.
std::optional<LatticeFrame> frame_for(const Peak& peak, bool slice_all);

/// Shrinks the frame's steps until the error meets the tolerance. Null if the function turns out not to be
/// smooth, or if that would take more than `most_nodes`.
std::unique_ptr<Lattice> integrate_lattice(const Integrand& f, LatticeFrame frame, double tolerance,
                                           std::size_t most_nodes);

/// One more pass, with each step multiplied by its shrink, and tails followed down to the given tolerance.
std::unique_ptr<Lattice> refine_lattice(const Integrand& f, const Lattice& coarse,
                                        std::span<const double> shrinks, double tolerance,
                                        std::size_t most_nodes);

/// The masses of the slices half a step beyond the lattice's own, along every axis, from one shifted copy of
/// it.
std::vector<Slices> midway_slices(const Integrand& f, const Lattice& lattice);

/// Whether the nodes reach a peak, closely enough to see it.
bool covers(const Lattice& lattice, const Peak& peak);

/// Whether the formula has a kink among nodes that carry more than the given weight in all.
bool has_kink_among(const Expr& formula, std::span<const VarId> ids, const Nodes& nodes, double negligible);

}  // namespace bayes
