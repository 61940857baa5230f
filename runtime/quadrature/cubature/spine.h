#pragma once

#include "runtime/quadrature/cubature/sections.h"

namespace bayes {

/// A map under which a density with a funnel or a curved ridge is nearly standard normal. The first
/// coordinate sets the driver, such as the spread between groups, and the rest are measured in its section.
class Spine {
 public:
  static std::optional<Spine> fit(const BatchFunction& f, std::span<const Peak> peaks);

  [[nodiscard]] std::size_t driver() const { return driver_; }
  /// Without its mass, at a value of the first coordinate.
  [[nodiscard]] CrossSection at(double score) const;
  [[nodiscard]] double place_at(double score) const;
  /// Values of the first coordinate between which the section changes little, and smoothly.
  [[nodiscard]] std::vector<double> cuts() const;

  /// Maps points in place, and takes the log of the map's Jacobian from their log densities.
  void apply(std::span<double> points, std::span<double> log_densities) const;

 private:
  Spine(std::size_t driver, std::span<const CrossSection> sections);

  std::size_t driver_;
  /// At evenly spaced scores, between which everything is linear.
  std::vector<CrossSection> table_;
};

}  // namespace bayes
