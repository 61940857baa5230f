#pragma once

#include "runtime/quadrature/dense.h"
#include "runtime/quadrature/nodes.h"
#include "runtime/quadrature/peak.h"

namespace bayes {

/// A smooth increasing map from a normal score to one coordinate. Its quadratic terms give exponential tails.
struct Warp {
  double centre = 0;
  double slope = 1;
  double left = 0;
  double right = 0;

  /// The value and the derivative.
  [[nodiscard]] std::pair<double, double> at(double score) const;
  [[nodiscard]] double score_of(double x) const;
};

/// A distribution to draw from in place of a posterior: correlated normal scores, each then warped.
class Proposal {
 public:
  static std::optional<Proposal> around(const Peak& peak);
  /// Matched to weighted points, and drawn towards this proposal as far as they are too few to trust.
  [[nodiscard]] std::optional<Proposal> refitted(std::span<const double> points,
                                                 std::span<const double> weights) const;

  /// Turns independent standard normal coordinates into points, in place, and writes their log densities.
  void transform(double* points, std::size_t stride, std::size_t count, double* log_densities) const;
  [[nodiscard]] double log_density(const double* point, std::size_t stride) const;

 private:
  Proposal(std::vector<Warp> warps, Matrix factor) : warps_(std::move(warps)), factor_(std::move(factor)) {}
  [[nodiscard]] double log_constant() const;

  std::vector<Warp> warps_;
  /// The Cholesky factor of the scores' covariance.
  Matrix factor_;
};

/// The number of equally weighted points that the weights are worth.
double effective_size(std::span<const double> weights);

}  // namespace bayes
