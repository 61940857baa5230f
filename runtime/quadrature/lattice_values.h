#pragma once

// Where a lattice's nodes lie, and a function's values at them.

#include <array>

#include "runtime/quadrature/dense.h"
#include "runtime/quadrature/integrand.h"
#include "runtime/quadrature/stretch.h"

namespace bayes {

inline constexpr std::size_t kMostLatticeAxes = kMostRuleDimensions;
/// The axis along which the nodes of a Run lie.
inline constexpr std::size_t kRunAxis = kMostLatticeAxes - 1;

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
  std::array<Stretch, kMostLatticeAxes> stretches = {};

  /// Along an axis, before the factor.
  [[nodiscard]] double place(std::size_t j, double index) const {
    return stretches[j].at(steps[j] * (index + shift));
  }
  [[nodiscard]] double index_at(std::size_t j, double place) const {
    return stretches[j].inverse(place) / steps[j] - shift;
  }
  [[nodiscard]] double log_slope(std::size_t j, double index) const {
    return stretches[j].log_slope(steps[j] * (index + shift));
  }
  /// Of a cell at the centre.
  [[nodiscard]] double log_volume() const;
};

/// Nodes that differ only in their last index. Axes that a lattice lacks come first and stay at 0.
struct Run {
  /// Of the first node.
  std::array<int, kMostLatticeAxes> index;
  int count;
};

std::size_t nodes_in(std::span<const Run> runs);

/// The indices that some runs span, with the origin.
struct Box {
  explicit Box(std::span<const Run> runs);

  std::array<int, kMostLatticeAxes> least = {};
  std::array<int, kMostLatticeAxes> extent = {};
};

class LatticeValues {
 public:
  /// Coordinates need no function.
  explicit LatticeValues(const LatticeFrame& frame, const Integrand* f = nullptr);

  /// Appends the function's logarithm at each node, with the stretch's Jacobian.
  void evaluate(std::span<const Run> runs, std::vector<double>& log_values);
  /// One coordinate after another, of nodes whose last indices are `stride` apart.
  [[nodiscard]] std::vector<double> coordinates(std::span<const Run> runs, int stride);

 private:
  /// What depends on one index alone. Each row has a value for every index from `first` on.
  struct Table {
    int first = 0;
    std::size_t count = 0;
    std::vector<double> stretched = {};
    /// Added to the logarithm.
    std::vector<double> terms = {};
    std::vector<double> parts = {};
    std::size_t rows = 0;
  };

  void cover(std::span<const Run> runs, int stride);
  [[nodiscard]] Table table_for(std::size_t axis, int first, int last) const;
  [[nodiscard]] std::vector<double> covered_coordinates(std::span<const Run> runs, int stride) const;
  [[nodiscard]] std::unique_ptr<double[]> covered_parts(std::span<const Run> runs) const;
  void evaluate_covered(std::span<const Run> runs, std::span<double> log_values) const;

  const Integrand* f_;
  const LatticeFrame& frame_;
  std::size_t unused_;
  /// Null unless the function is evaluated from its parts.
  const SeparatedFormula* separated_;
  std::array<Table, kMostLatticeAxes> tables_;
};

}  // namespace bayes
