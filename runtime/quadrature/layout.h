#pragma once

// Where to draw lines through a density, so that they cross a quantity's level sets and seldom touch them.

#include <optional>

#include "runtime/quadrature/dense.h"
#include "runtime/quadrature/integrand.h"
#include "runtime/quadrature/nodes.h"
#include "runtime/quadrature/stretch.h"

namespace bayes {

/// In standard deviations at the peak.
struct TransectSteps {
  double along = 0;
  double across = 0;
};

/// Spaces places ever more widely.
inline constexpr Stretch kRulerStretch{0.25};

struct Ruler {
  std::vector<double> places;
  /// Of the length that each place stands for.
  std::vector<double> log_lengths;
};

struct Layout {
  static constexpr double kMostLines = 1e5;

  struct Line {
    std::vector<double> origin;
    std::vector<double> direction;
    /// Of the width that it stands for.
    double log_width = 0;
  };

  TransectSteps steps;
  /// The places along every line.
  Ruler along;
  std::size_t width = 0;
  /// Of the volume of one standard unit.
  double log_unit = 0;
  /// Whether each row goes all the way round, so that it has no outermost lines.
  bool is_ring = false;
  /// Row by row, on a grid of that width. Empty if there would be too many.
  std::vector<Line> lines = {};
};

/// The peak's standard units, and how far the mass reaches in them.
class StandardFrame {
 public:
  /// Nothing unless the peak has a covariance. The nodes must outlive it.
  static std::optional<StandardFrame> of(const Peak& peak, const Nodes& nodes);

  [[nodiscard]] std::size_t dimension() const { return centre_.size(); }
  [[nodiscard]] const Nodes& nodes() const { return nodes_; }
  /// The lower factor of the covariance.
  [[nodiscard]] const Matrix& factor() const { return factor_; }
  [[nodiscard]] double log_unit() const;
  /// From standard units to the axes.
  [[nodiscard]] std::vector<double> move(std::span<const double> z) const;
  [[nodiscard]] std::vector<double> point(std::span<const double> z) const;
  /// A quantity's value so many units from the peak, along one standard axis.
  [[nodiscard]] double along_axis(const Tape& quantity, std::size_t axis, double units) const;
  /// Each node's distance from the peak, along a unit vector.
  [[nodiscard]] std::vector<double> reach(std::span<const double> unit) const;

 private:
  StandardFrame(const Peak& peak, Matrix factor, const Nodes& nodes);

  std::vector<double> centre_;
  Matrix factor_;
  const Nodes& nodes_;
};

/// Places that span all the distances.
Ruler ruler_across(std::span<const double> distances, double step);

/// Parallel lines along a unit vector.
Layout parallel_lines(const StandardFrame& frame, std::vector<double> unit, TransectSteps steps);

}  // namespace bayes
