#pragma once

#include <functional>
#include <span>
#include <vector>

namespace bayes {

/// Writes f at `count` points; coordinate j of point i is points[j * count + i]. NaN counts as -inf.
using BatchFunction = std::function<void(const double* points, std::size_t count, double* values)>;

/// A local maximum of a log density, with the Gaussian that fits there.
struct Peak {
  std::vector<double> point;
  double height = 0;
  /// The inverse of minus the Hessian, row by row.
  std::vector<double> covariance;
  /// False when the climb stalled or the curvature is not negative in every direction.
  bool converged = false;
};

/// Climbs from `start` by Newton's method on finite differences. It finds each coordinate's scale itself.
Peak climb(const BatchFunction& f, const std::vector<double>& start);

/// The same from each start. They go in step, since a few points cost nearly as much as many.
/// Each stops early, unconverged, on coming close to one of the `known` peaks.
std::vector<Peak> climb_from_each(const BatchFunction& f, std::span<const std::vector<double>> starts,
                                  std::span<const Peak> known);

/// The peak with the covariance that fits it over a whole standard deviation. At a kink, the curvature that a
/// climb measures says nothing about the width.
Peak broadened(const BatchFunction& f, const Peak& peak);

/// How many of the peak's standard deviations lie between it and the point.
double distance_from(const Peak& peak, std::span<const double> point);

/// The log of the integral of the peak's Gaussian.
double laplace_log_mass(const Peak& peak);

/// A climb that comes within this many standard deviations of a known peak stops.
inline constexpr double kSamePeak = 1.5;

}  // namespace bayes
