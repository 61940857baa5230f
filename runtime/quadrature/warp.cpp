#include "runtime/quadrature/warp.h"

#include <algorithm>
#include <array>
#include <vector>

namespace bayes {

Warp warp_through(std::span<const double> values, std::span<const double> weights) {
  std::vector<std::pair<double, double>> sorted(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) sorted[i] = {values[i], weights[i]};
  std::sort(sorted.begin(), sorted.end());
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

std::pair<double, double> Warp::at(double score) const {
  const auto [up, up_slope] = ramp(score);
  const double down = up - score;
  std::pair result = {centre + slope * score + right * up * up - left * down * down,
                      slope + 2 * right * up * up_slope + 2 * left * down * (1 - up_slope)};
  for (const auto& [side, strength] : {std::pair(-1.0, far_left), std::pair(1.0, far_right)}) {
    if (strength == 0) continue;
    const auto [beyond, beyond_slope] = ramp(2 * side * score - 4.5);
    result.first += side * strength * beyond * beyond;
    result.second += 4 * strength * beyond * beyond_slope;
  }
  return result;
}

double Warp::score_of(double x) const {
  double score = 0;
  for (int iteration = 0; iteration < 100; ++iteration) {
    const auto [value, derivative] = at(score);
    const double step = (x - value) / derivative;
    score += step;
    if (!(std::abs(step) > 1e-7 * (1 + std::abs(score)))) break;
  }
  return score;
}

}  // namespace bayes
