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

  /// The same without warps or a funnel, which is quicker to fit and to use.
  [[nodiscard]] std::optional<Proposal> straightened(std::span<const double> points,
                                                     std::span<const double> weights) const;

  /// Turns independent standard normal coordinates into points, in place, and writes their log densities.
  /// Each point takes a uniform choice too.
  void transform(double* points, std::size_t stride, std::size_t count, const double* choices,
                 double* log_densities) const;
  [[nodiscard]] std::vector<double> log_densities(const double* points, std::size_t stride,
                                                  std::size_t count) const;

  /// Whether each coordinate of a point is a function of one combination of the normal ones, its direction.
  [[nodiscard]] bool is_plain() const { return !funnel_ && !is_defensive_; }
  [[nodiscard]] std::vector<double> direction(std::size_t axis) const;

  /// Lengthens the far tails wherever probes find the log density f to fall more slowly than this one.
  void cover_tails(const BatchFunction& f);
  /// Draws a share of the points from wider copies, which bounds the weights where the posterior has heavy
  /// tails.
  void defend() { is_defensive_ = true; }
  /// One coordinate's quantiles at the given normal scores, which increase.
  [[nodiscard]] std::vector<double> quantiles(std::size_t axis, std::span<const double> scores) const;

 private:
  Proposal(std::vector<Warp> warps, Matrix factor) : warps_(std::move(warps)), factor_(std::move(factor)) {}
  [[nodiscard]] std::optional<Proposal> refitted(std::span<const double> points,
                                                 std::span<const double> weights, std::vector<Warp> warps,
                                                 bool seek_funnel) const;
  [[nodiscard]] double log_constant() const;
  /// The share and the scale of each copy.
  [[nodiscard]] std::vector<std::array<double, 2>> copies() const;
  /// Turns squared distances from the centre into the log density of the copies together, less
  /// log_constant().
  void to_log_kernels(std::span<double> squares) const;

  std::vector<Warp> warps_;
  /// The Cholesky factor of the scores' covariance.
  Matrix factor_;
  std::optional<Funnel> funnel_;
  bool is_defensive_ = false;
};

}  // namespace bayes
