#pragma once

#include <optional>

#include "runtime/quadrature/dense.h"
#include "runtime/quadrature/peak.h"

namespace bayes {

/// A Chebyshev interpolant of a log density on a box around its peak. With many rows the logarithm is nearly
/// quadratic, so a few hundred costly evaluations stand in for the thousands that a lattice needs.
class Surrogate {
 public:
  /// Nothing if the series does not reach the tolerance, which is absolute, at a degree that would save work.
  static std::optional<Surrogate> fit(const BatchFunction& f, const Peak& peak, double tolerance);

  /// Writes the values at the points inside the box, and returns the positions of the others.
  std::vector<std::size_t> evaluate(const double* points, std::size_t count, double* values) const;
  [[nodiscard]] double error() const { return error_; }

 private:
  Surrogate(const Peak& peak, const Matrix& factor);
  /// Interpolates with so many points along each axis, and returns the size of the terms of each degree along
  /// each.
  std::vector<std::vector<double>> interpolate(const BatchFunction& f, std::vector<std::size_t> orders);

  std::size_t n_;
  std::vector<double> centre_;
  double height_;
  /// From the unit box to the axes, and back.
  Matrix factor_;
  Matrix inverse_;
  std::vector<std::size_t> orders_;
  /// The last axis varies fastest.
  std::vector<double> coefficients_;
  double error_ = 0;
};

}  // namespace bayes
