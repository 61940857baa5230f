#pragma once

#include <array>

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
  /// The same terms again, felt only beyond about 2.5 standard deviations.
  double far_left = 0;
  double far_right = 0;

  /// The value and the derivative.
  [[nodiscard]] std::pair<double, double> at(double score) const;
  [[nodiscard]] double score_of(double x) const;
};

/// Lets one score set the spread of the others, as a hierarchical scale does.
struct Funnel {
  std::size_t driver = 0;
  /// For each score: its regression on the driver, then its log spread's on the driver's two features.
  std::vector<std::array<double, 3>> coefficients;

  [[nodiscard]] double log_spread(std::size_t j, const std::array<double, 2>& features) const {
    return coefficients[j][1] * features[0] + coefficients[j][2] * features[1];
  }
  /// Widens the scores in place if the direction is 1, and undoes that if it is -1. Returns the log of the
  /// growth.
  double apply(double* scores, std::size_t stride, double direction) const;
};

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

/// The number of equally weighted points that the weights are worth.
double effective_size(std::span<const double> weights);

}  // namespace bayes
