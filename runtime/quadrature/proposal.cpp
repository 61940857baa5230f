#include "runtime/quadrature/proposal.h"

#include <array>
#include <numeric>

#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/math/special.h"

namespace bayes {
namespace {

/// A smooth max(score, 0), and its derivative.
std::pair<double, double> ramp(double score) {
  const double root = std::sqrt(score * score + 1);
  return {(root + score) / 2, (root + score) / (2 * root)};
}

/// The warp through the weighted quantiles near the scores -2, 0 and 2. Its tails are never lighter than
/// normal.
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

}  // namespace

std::pair<double, double> Warp::at(double score) const {
  const auto [up, up_slope] = ramp(score);
  const double down = up - score;
  return {centre + slope * score + right * up * up - left * down * down,
          slope + 2 * right * up * up_slope + 2 * left * down * (1 - up_slope)};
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

std::optional<Proposal> Proposal::around(const Peak& peak) {
  const std::size_t n = peak.point.size();
  auto factor = cholesky(peak.covariance, n);
  if (!factor) return std::nullopt;
  std::vector<Warp> warps;
  for (std::size_t j = 0; j < n; ++j) {
    const double sd = std::sqrt(peak.covariance[j * n + j]);
    warps.push_back({peak.point[j], sd * (1 + 0.5 / static_cast<double>(n + 1))});
    for (std::size_t k = 0; k <= j; ++k) (*factor)[j * n + k] /= sd;
  }
  return Proposal(std::move(warps), std::move(*factor));
}

std::optional<Proposal> Proposal::refitted(std::span<const double> points,
                                           std::span<const double> weights) const {
  const std::size_t n = warps_.size();
  const std::size_t count = weights.size();
  std::vector<Warp> warps;
  std::vector<double> scores(n * count);
  for (std::size_t j = 0; j < n; ++j) {
    const auto values = points.subspan(j * count, count);
    Warp warp = warp_through(values, weights);
    if (!(warp.slope > 0)) return std::nullopt;
    double mean = 0;
    for (std::size_t i = 0; i < count; ++i) {
      scores[j * count + i] = weights[i] > 0 ? warp.score_of(values[i]) : 0;
      mean += weights[i] * scores[j * count + i];
    }
    for (std::size_t i = 0; i < count; ++i)
      scores[j * count + i] = (scores[j * count + i] - mean) * std::sqrt(weights[i]);
    warp.centre += mean * warp.at(0).second;
    warps.push_back(warp);
  }
  const double trust = effective_size(weights) / (effective_size(weights) + 2.0 * static_cast<double>(n));
  // A proposal a little too wide costs little; one too narrow gives rare, huge weights.
  const double widening = 1 + 0.5 / static_cast<double>(n + 2);
  Matrix covariance(n * n);
  for (std::size_t j = 0; j < n; ++j) {
    for (std::size_t k = 0; k <= j; ++k) {
      const double seen =
          std::transform_reduce(&scores[j * count], &scores[j * count] + count, &scores[k * count], 0.0);
      const double before =
          std::inner_product(&factor_[k * n], &factor_[k * n] + k + 1, &factor_[j * n], 0.0);
      covariance[j * n + k] = covariance[k * n + j] = trust * widening * seen + (1 - trust) * before;
    }
  }
  auto factor = cholesky(covariance, n);
  return factor ? std::optional(Proposal(std::move(warps), std::move(*factor))) : std::nullopt;
}

double Proposal::log_constant() const {
  double total = 0;
  for (std::size_t j = 0; j < warps_.size(); ++j)
    total -= kLogSqrtTwoPi + std::log(factor_[j * warps_.size() + j] * warps_[j].slope);
  return total;
}

void Proposal::transform(double* points, std::size_t stride, std::size_t count, double* log_densities) const {
  const std::size_t n = warps_.size();
  std::fill_n(log_densities, count, log_constant());
  std::vector<double> stretches(count, 1.0);
  for (std::size_t j = n; j-- > 0;) {
    double* x = points + j * stride;
    for (std::size_t i = 0; i < count; ++i) {
      log_densities[i] -= x[i] * x[i] / 2;
      x[i] *= factor_[j * n + j];
    }
    for (std::size_t k = 0; k < j; ++k) {
      for (std::size_t i = 0; i < count; ++i) x[i] += factor_[j * n + k] * points[k * stride + i];
    }
    const Warp warp = warps_[j];
    for (std::size_t i = 0; i < count; ++i) {
      const auto [value, derivative] = warp.at(x[i]);
      x[i] = value;
      stretches[i] *= derivative / warp.slope;
    }
  }
  apply_in_place(Op::Log, stretches);
  for (std::size_t i = 0; i < count; ++i) log_densities[i] -= stretches[i];
}

double Proposal::log_density(const double* point, std::size_t stride) const {
  const std::size_t n = warps_.size();
  std::vector<double> z(n);
  double total = log_constant();
  for (std::size_t j = 0; j < n; ++j) {
    const double score = warps_[j].score_of(point[j * stride]);
    const double* row = &factor_[j * n];
    z[j] = (score - std::inner_product(row, row + j, z.begin(), 0.0)) / row[j];
    total -= z[j] * z[j] / 2 + std::log(warps_[j].at(score).second / warps_[j].slope);
  }
  return std::isnan(total) ? -kInf : total;
}

double effective_size(std::span<const double> weights) {
  const double squares = std::transform_reduce(weights.begin(), weights.end(), weights.begin(), 0.0);
  return squares > 0 ? 1 / squares : 0;
}

}  // namespace bayes
