#pragma once

#include <array>

#include "runtime/quadrature/dense.h"
#include "runtime/quadrature/funnel.h"
#include "runtime/quadrature/nodes.h"
#include "runtime/quadrature/peak.h"
#include "runtime/quadrature/warp.h"

namespace bayes {

/// A distribution to draw from in place of a posterior: correlated normal scores, each then warped.
class Proposal {
 public:
  static std::optional<Proposal> around(const Peak& peak);
  /// Matched to weighted points, and drawn towards this proposal as far as they are too few to trust.
  [[nodiscard]] std::optional<Proposal> refitted(std::span<const double> points,
                                                 std::span<const double> weights, bool seek_funnel) const;

  /// Turns independent standard normal coordinates into points, in place, and writes their log densities.
  /// Each point takes a uniform choice too.
  void transform(double* points, std::size_t stride, std::size_t count, const double* choices,
                 double* log_densities) const;
  [[nodiscard]] double log_density(const double* point, std::size_t stride) const;

  /// Lengthens the far tails wherever probes find the log density f to fall more slowly than this one.
  void cover_tails(const BatchFunction& f);
  /// Draws a share of the points from wider copies, which bounds the weights where the posterior has heavy
  /// tails.
  void defend() { is_defensive_ = true; }
  /// One coordinate's quantiles at the given normal scores, which increase.
  [[nodiscard]] std::vector<double> quantiles(std::size_t axis, std::span<const double> scores) const;

 private:
  Proposal(std::vector<Warp> warps, Matrix factor) : warps_(std::move(warps)), factor_(std::move(factor)) {}
  [[nodiscard]] double log_constant() const;
  /// The share and the scale of each copy.
  [[nodiscard]] std::vector<std::array<double, 2>> copies() const;
  /// The log density of the copies together, less log_constant(), at a squared distance from their centre.
  [[nodiscard]] double log_kernel(std::span<const std::array<double, 2>> copies, double squares) const;

  std::vector<Warp> warps_;
  /// The Cholesky factor of the scores' covariance.
  Matrix factor_;
  std::optional<Funnel> funnel_;
  bool is_defensive_ = false;
};

}  // namespace bayes
