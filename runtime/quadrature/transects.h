#pragma once

// A density in two or three dimensions, tabulated along parallel lines that run up a quantity's slope.

#include <array>
#include <optional>

#include "runtime/quadrature/integrand.h"
#include "runtime/quadrature/nodes.h"

namespace bayes {

struct Transects {
  /// The points that an interpolation or an integral over one step uses.
  static constexpr std::size_t kStencil = 10;

  /// At equal steps along one line. Empty if it has no mass.
  struct Line {
    std::vector<double> quantity;
    /// The share of the whole mass that the line has before each point.
    std::vector<double> mass;
  };

  /// Row by row, on a grid of this width.
  std::vector<Line> lines;
  std::size_t width = 0;
  double log_integral = 0;
  /// The share of the mass that may lie beyond the lines.
  double omitted = 0;
};

/// In standard deviations at the peak.
struct TransectSteps {
  double along = 0;
  double across = 0;
};

/// `nodes` show how far the mass reaches. Nothing if the quantity is
/// level at the peak, or if the work would be great.
std::optional<Transects> transects_of(const Integrand& f, const Tape& quantity, const Peak& peak,
                                      const Nodes& nodes, TransectSteps steps);

}  // namespace bayes
