#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace bayes {

/// Quasi-random estimates are repeated with this many scrambles, and their spread gives the error.
inline constexpr std::size_t kScrambles = 16;
/// The two-sided 99.9% point of Student's t with kScrambles - 1 degrees of freedom.
inline constexpr double kScrambleBound = 4.073;

/// Sobol's sequence with a nested uniform scramble (Owen 1995), made by hashing, so that it is the same on
/// every run.
class Sobol {
 public:
  explicit Sobol(std::size_t dimension);

  /// Writes one coordinate, in (0, 1), of the points from `first` on.
  void fill(std::size_t axis, std::uint64_t scramble, std::size_t first, std::size_t count,
            double* out) const;

 private:
  /// 32 for each axis, with their bits reversed.
  std::vector<std::uint32_t> directions_;
};

/// Turns the sequence's coordinates into standard normal ones, to within 1e-8.
void to_normal_scores(std::span<double> uniforms);

}  // namespace bayes
