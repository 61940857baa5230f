#pragma once

// Laplace's approximation to a density at a row of values of one coordinate, the driver.

#include <optional>

#include "runtime/quadrature/dense.h"
#include "runtime/quadrature/peak.h"

namespace bayes {

/// The normal distribution that the other coordinates nearly have at one place on the driver.
struct CrossSection {
  double place = 0;
  std::vector<double> centre;
  /// The lower factor of the covariance.
  Matrix factor;
  double log_mass = 0;

  /// How far another lies from this one: the largest change of a mean, in standard deviations, or of a log
  /// spread.
  [[nodiscard]] double change_to(const CrossSection& other) const;
};

/// The coordinate that most changes the spreads of the others, if any does much.
std::optional<std::size_t> find_driver(const BatchFunction& f, std::span<const Peak> peaks);

/// In increasing order, from one far tail to the other. Empty if they do not pass through every peak.
std::vector<CrossSection> sections_along(const BatchFunction& f, std::span<const Peak> peaks,
                                         std::size_t driver);

}  // namespace bayes
