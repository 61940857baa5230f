#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

namespace bayes {

/// A cubic with mean 0 in independent standard normal coordinates, by which a posterior differs from a
/// reference. Its effect along any one direction is known exactly.
class Tilt {
 public:
  /// The coefficients of the Hermite polynomials He0 to He3.
  using Series = std::array<double, 4>;

  /// Fits the reference's importance weights times 1 plus the cubic to the posterior's. Both have a mean near
  /// 1. Coordinate j of point i is normals[j * weights.size() + i].
  Tilt(std::span<const double> normals, std::span<const double> reference, std::span<const double> weights);

  /// The number of points that a fit needs.
  static std::size_t points_for(std::size_t dimension);

  /// For a multiple of kBlock points.
  void evaluate(const double* normals, std::size_t count, double* values) const;
  /// Its mean given a unit combination of the coordinates, of which the last may be left out. If the first
  /// coordinate is given too, the combination is of the others.
  [[nodiscard]] Series along(std::span<const double> direction, std::optional<double> first = {}) const;
  static double sum(const Series& series, double z) {
    return series[0] + z * series[1] + (z * z - 1) * series[2] + z * (z * z - 3) * series[3];
  }

  static constexpr std::size_t kBlock = 64;

 private:
  std::size_t n_;
  /// Each term multiplies three of the rows 1, then He1, He2 and He3 of each coordinate over their norms.
  std::vector<std::array<std::size_t, 3>> terms_;
  std::vector<double> coefficients_;
};

}  // namespace bayes
