#include "runtime/quadrature/cubature/warp.h"

#include <algorithm>
#include <array>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <numeric>
#include <vector>

#include "stdlib/expr/kernels/wide.h"

namespace bayes {
namespace {

BAYES_WIDE void apply_all(const Warp warp, std::span<double> scores, double* stretches) {
  const double unit = 1 / warp.slope;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const auto [value, derivative] = warp.at(scores[i]);
    scores[i] = value;
    stretches[i] *= derivative * unit;
  }
}

BAYES_WIDE void standardise(std::span<const double> values, double centre, double unit, double* scores) {
  for (std::size_t i = 0; i < values.size(); ++i) scores[i] = (values[i] - centre) * unit;
}

/// One step of Newton's method. Returns how many scores are still moving.
BAYES_WIDE int approach(const Warp warp, std::span<const double> values, double* scores) {
  int moving = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto [value, derivative] = warp.at(scores[i]);
    const double step = (values[i] - value) / derivative;
    scores[i] += step;
    moving += std::abs(step) > 1e-7 * (1 + std::abs(scores[i])) ? 1 : 0;
  }
  return moving;
}

}  // namespace

Warp warp_through(std::span<const double> values, std::span<const double> weights) {
  std::vector<std::pair<double, double>> sorted(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) sorted[i] = {values[i], weights[i]};
  boost::sort::pdqsort_branchless(sorted.begin(), sorted.end(),
                                  [](const auto& a, const auto& b) { return a.first < b.first; });
  // Averages over bands of probability are steadier than single quantiles.
  constexpr std::array<std::pair<double, double>, 3> kBands = {{{0.005, 0.06}, {0.25, 0.75}, {0.94, 0.995}}};
  constexpr double kBandScore = 1.895;
  std::array<double, 3> means{};
  double below = 0;
  for (const auto& [value, weight] : sorted) {
    for (std::size_t b = 0; b < kBands.size() && weight > 0; ++b) {
      const auto [from, to] = kBands[b];
      means[b] += value * std::max(std::min(below + weight, to) - std::max(below, from), 0.0) / (to - from);
    }
    below += weight;
  }
  const double rise = std::pow(ramp(kBandScore).first, 2) - 0.25;
  const double fall = 0.25 - std::pow(ramp(-kBandScore).first, 2);
  const double down = means[1] - means[0];
  const double up = means[2] - means[1];
  const double bend = std::min(std::abs(up - down) / (rise - fall), 0.5 * std::min(up, down) / fall);
  const double slope = (std::min(up, down) - bend * fall) / kBandScore;
  return {means[1] - std::copysign(0.33 * bend, up - down), slope, up < down ? bend : 0,
          up < down ? 0 : bend};
}

Warp line_through(std::span<const double> values, std::span<const double> weights) {
  const double mean = std::inner_product(values.begin(), values.end(), weights.begin(), 0.0);
  double variance = 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    variance += weights[i] * (values[i] - mean) * (values[i] - mean);
  return {mean, std::sqrt(variance)};
}

void Warp::apply(std::span<double> scores, double* stretches) const { apply_all(*this, scores, stretches); }

void Warp::scores_of(std::span<const double> values, double* scores) const {
  if (is_straight()) return standardise(values, centre, 1 / slope, scores);
  std::fill_n(scores, values.size(), 0.0);
  for (int iteration = 0; iteration < 100 && approach(*this, values, scores) > 0; ++iteration) {
  }
}

}  // namespace bayes
