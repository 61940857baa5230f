#include "runtime/quadrature/cubature/sobol.h"

#include <bit>
#include <boost/random/sobol.hpp>

#include <array>
#include <numbers>
#include <utility>
#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/expr/kernels/wide.h"
#include "stdlib/expr/node.h"
#include "stdlib/math/gaussian.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr std::size_t kBits = 32;

std::uint32_t reversed(std::uint32_t x) {
  x = ((x >> 1U) & 0x55555555U) | ((x & 0x55555555U) << 1U);
  x = ((x >> 2U) & 0x33333333U) | ((x & 0x33333333U) << 2U);
  x = ((x >> 4U) & 0x0f0f0f0fU) | ((x & 0x0f0f0f0fU) << 4U);
  x = ((x >> 8U) & 0x00ff00ffU) | ((x & 0x00ff00ffU) << 8U);
  return (x >> 16U) | (x << 16U);
}

/// Each bit is flipped by a pseudo-random function of the bits below it, which are the point's leading ones.
std::uint32_t scrambled(std::uint32_t x, std::uint64_t key, std::uint64_t second_key) {
  for (const std::uint64_t word : {key, second_key}) {
    x += static_cast<std::uint32_t>(word);
    x ^= x * (static_cast<std::uint32_t>(word >> 16U) << 1U);
    x *= static_cast<std::uint32_t>(word >> 32U) | 1U;
    x ^= x * 0x9e3779b6U;
  }
  return x;
}

BAYES_WIDE void scramble_all(std::span<const std::uint32_t> points, std::uint64_t key,
                             std::uint64_t second_key, double* out) {
  for (std::size_t i = 0; i < points.size(); ++i)
    out[i] = (reversed(scrambled(points[i], key, second_key)) + 0.5) * 0x1p-32;
}

/// The normal score of u, over 2u - 1, is a smooth function of sqrt(2 - log(4u(1 - u))). This is its
/// Chebyshev series, for the range of that which 32 bits can reach.
using ScoreSeries = std::array<double, 26>;
constexpr double kRootMiddle = 3.1571;
constexpr double kRootReach = 1.7429;

ScoreSeries fit_scores() {
  ScoreSeries series{};
  const auto count = static_cast<double>(series.size());
  for (std::size_t i = 0; i < series.size(); ++i) {
    const double t = std::cos(std::numbers::pi * (static_cast<double>(i) + 0.5) / count);
    const double product = std::exp(2 - std::pow(kRootMiddle + kRootReach * t, 2));
    const double gap = std::sqrt(1 - product);
    const double value = -normal_quantile(product / (2 * (1 + gap))) / gap;
    double previous = t;
    double current = 1;
    for (double& coefficient : series) {
      coefficient += 2 * value * current / count;
      previous = std::exchange(current, 2 * t * current - previous);
    }
  }
  return series;
}

BAYES_WIDE void sum_scores(const ScoreSeries& series, const double* logs, std::span<double> uniforms) {
#pragma omp simd
  for (std::size_t i = 0; i < uniforms.size(); ++i) {
    const double twice = (std::sqrt(2 - logs[i]) - kRootMiddle) * (2 / kRootReach);
    double current = 0;
    double later = 0;
#pragma GCC unroll 26
    for (std::size_t k = std::tuple_size_v<ScoreSeries> - 1; k > 0; --k)
      later = std::exchange(current, twice * current + (series[k] - later));
    uniforms[i] = (2 * uniforms[i] - 1) * ((twice * current + series[0]) / 2 - later);
  }
}

}  // namespace

Sobol::Sobol(std::size_t dimension) : directions_(dimension * kBits) {
  if (dimension > boost::random::default_sobol_table::max_dimension) {
    throw Refusal("this question depends on more than 3,000 unknowns at once", "Ask about fewer of them.");
  }
  boost::random::sobol_engine<std::uint32_t, kBits> engine(dimension);
  // In Gray-code order, point 2^(k+1) - 1 is direction k. Boost's numbering skips the origin.
  for (std::size_t k = 0; k + 1 < kBits; ++k) {
    engine.seed((std::uint32_t{2} << k) - 2);
    for (std::size_t axis = 0; axis < dimension; ++axis) directions_[axis * kBits + k] = reversed(engine());
  }
}

void Sobol::fill(std::size_t axis, std::uint64_t scramble, std::size_t first, std::size_t count,
                 double* out) const {
  const std::uint32_t* directions = &directions_[axis * kBits];
  const std::uint64_t key = mix(mix(1, scramble), axis);
  const std::uint64_t second_key = mix(key, 1);
  std::uint32_t point = 0;
  for (std::size_t gray = first ^ (first >> 1U); gray != 0; gray &= gray - 1)
    point ^= directions[std::countr_zero(gray)];
  std::vector<std::uint32_t> points(count);
  for (std::size_t i = 0; i < count; ++i) {
    points[i] = point;
    point ^= directions[std::countr_one(first + i)];
  }
  scramble_all(points, key, second_key, out);
}

void to_normal_scores(std::span<double> uniforms) {
  static const ScoreSeries series = fit_scores();
  std::vector<double> logs(uniforms.size());
  for (std::size_t i = 0; i < logs.size(); ++i) logs[i] = 4 * uniforms[i] * (1 - uniforms[i]);
  apply_in_place(Op::Log, logs);
  sum_scores(series, logs.data(), uniforms);
}

}  // namespace bayes
