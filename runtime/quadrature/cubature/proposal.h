#pragma once

#include <algorithm>
#include <array>

#include "runtime/quadrature/dense.h"

#include "runtime/quadrature/cubature/warp.h"
#include "runtime/quadrature/nodes.h"
#include "runtime/quadrature/peak.h"

namespace bayes {

/// A distribution to draw from in place of a posterior: correlated normal scores, each then warped.
class Proposal {
 public:
  static std::optional<Proposal> around(const Peak& peak);
  /// Matched to weighted points, and drawn towards this proposal as far as they are too few to trust.
  [[nodiscard]] std::optional<Proposal> refitted(std::span<const double> points,
                                                 std::span<const double> weights) const;

  /// The same with straight warps, which is quicker to fit and to use.
  [[nodiscard]] std::optional<Proposal> straightened(std::span<const double> points,
                                                     std::span<const double> weights) const;

  /// Turns independent standard normal coordinates into points, in place, and writes their log densities.
  /// Each point takes a uniform choice too.
  void transform(double* points, std::size_t stride, std::size_t count, const double* choices,
                 double* log_densities) const;
  struct Standardised {
    std::vector<double> normals;
    /// In logarithms.
    std::vector<double> densities;
  };
  /// The inverse.
  [[nodiscard]] Standardised standardised(std::span<const double> points) const;

  [[nodiscard]] const Warp& warp(std::size_t axis) const { return warps_[axis]; }
  /// Far tails aside.
  [[nodiscard]] bool is_bent() const {
    return std::ranges::any_of(warps_, [](const Warp& warp) { return warp.left != 0 || warp.right != 0; });
  }
  [[nodiscard]] const Matrix& factor() const { return factor_; }
  /// The unit combination of the normal coordinates that sets an axis's score, and the score's spread.
  [[nodiscard]] std::pair<std::vector<double>, double> direction(std::size_t axis) const;

  /// Lengthens the far tails wherever probes find the log density f to fall more slowly than this one.
  void cover_tails(const BatchFunction& f);
  /// Draws a share of the points from wider copies, which bounds the weights where the posterior has heavy
  /// tails.
  void widen(double factor) {
    for (double& entry : factor_) entry *= factor;
  }
  void defend(bool is_defensive) { is_defensive_ = is_defensive; }

 private:
  Proposal(std::vector<Warp> warps, Matrix factor) : warps_(std::move(warps)), factor_(std::move(factor)) {}
  [[nodiscard]] std::optional<Proposal> refitted(std::span<const double> points,
                                                 std::span<const double> weights,
                                                 std::vector<Warp> warps) const;
  [[nodiscard]] double log_constant() const;
  /// The share and the scale of each copy.
  [[nodiscard]] std::vector<std::array<double, 2>> copies() const;
  /// Turns squared distances from the centre into the log density of the copies together, less
  /// log_constant().
  void to_log_kernels(std::span<double> squares) const;

  std::vector<Warp> warps_;
  /// The Cholesky factor of the scores' covariance.
  Matrix factor_;

  bool is_defensive_ = false;
};

}  // namespace bayes
