#pragma once

#include <array>
#include <span>
#include <vector>

namespace bayes {

/// A cubic with mean 0 in independent standard normal coordinates, fitted to importance weights less 1.
/// Its effect along any one direction is known exactly, so only what it misses is left to sampling.
class Tilt {
 public:
  /// Coordinate j of point i is normals[j * weights.size() + i], and the weights have a mean near 1.
  Tilt(std::span<const double> normals, std::span<const double> weights);

  /// The number of points that a fit needs.
  static std::size_t points_for(std::size_t dimension);

  /// For a multiple of kBlock points.
  void evaluate(const double* normals, std::size_t count, double* values) const;
  /// Its mean at each value of a unit combination of the coordinates, of which the last may be left out.
  [[nodiscard]] std::vector<double> along(std::span<const double> direction,
                                          std::span<const double> scores) const;

  static constexpr std::size_t kBlock = 64;

 private:
  std::size_t n_;
  /// Each term multiplies three of the rows 1, then He1, He2 and He3 of each coordinate over their norms.
  std::vector<std::array<std::size_t, 3>> terms_;
  std::vector<double> coefficients_;
};

}  // namespace bayes
