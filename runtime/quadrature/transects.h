#pragma once

// A density in two or three dimensions, tabulated along lines that run up a quantity's slope.

#include <optional>

#include "runtime/quadrature/layout.h"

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
  /// Of the quantity.
  double mean = 0;
  /// The share of the mass that may lie beyond the lines.
  double omitted = 0;

  /// That share, and what more the known log integral shows to be missing.
  [[nodiscard]] double doubt_beside(Estimate known) const {
    return omitted + std::max(std::abs(log_integral - known.value) - known.error, 0.0) + 64 * kEpsilon;
  }
};

/// Nothing if the work would be great. Patience multiplies the limit on it.
std::optional<Transects> transects_of(const Integrand& f, const Tape& quantity, const Peak& peak,
                                      const Layout& layout, double patience = 1);

}  // namespace bayes
