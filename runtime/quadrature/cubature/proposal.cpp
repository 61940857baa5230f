#include "runtime/quadrature/cubature/proposal.h"

#include <array>
#include <numeric>

#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/expr/kernels/wide.h"

#include "stdlib/math/special.h"

namespace bayes {
namespace {

/// Multiplies points by a lower factor, and writes their squared lengths from before.
BAYES_WIDE void correlate(const Matrix& factor, std::size_t n, double* points, std::size_t stride,
                          std::span<double> squares) {
  std::ranges::fill(squares, 0.0);
  for (std::size_t j = n; j-- > 0;) {
    double* x = points + j * stride;
    const double own = factor[j * n + j];
    for (std::size_t i = 0; i < squares.size(); ++i) {
      squares[i] += x[i] * x[i];
      x[i] *= own;
    }
    for (std::size_t k = 0; k < j; ++k) {
      const double entry = factor[j * n + k];
      for (std::size_t i = 0; i < squares.size(); ++i) x[i] += entry * points[k * stride + i];
    }
  }
}

/// The inverse, which adds their squared lengths from after.
BAYES_WIDE void decorrelate(const Matrix& factor, std::size_t n, double* points, std::span<double> squares) {
  const std::size_t count = squares.size();
  for (std::size_t j = 0; j < n; ++j) {
    double* x = points + j * count;
    for (std::size_t k = 0; k < j; ++k) {
      const double entry = factor[j * n + k];
      for (std::size_t i = 0; i < count; ++i) x[i] -= entry * points[k * count + i];
    }
    const double own = 1 / factor[j * n + j];
    for (std::size_t i = 0; i < count; ++i) {
      x[i] *= own;
      squares[i] += x[i] * x[i];
    }
  }
}

}  // namespace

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
  const std::size_t count = weights.size();
  std::vector<Warp> bent;
  std::vector<Warp> straight;
  for (std::size_t j = 0; j < warps_.size(); ++j) {
    bent.push_back(warp_through(points.subspan(j * count, count), weights));
    straight.push_back(line_through(points.subspan(j * count, count), weights));
  }
  const auto merit = [&](const std::optional<Proposal>& candidate) {
    if (!candidate) return -kInf;
    const std::vector<double> logs = candidate->standardised(points).densities;
    double total = 0;
    for (std::size_t i = 0; i < count; ++i) total += weights[i] > 0 ? weights[i] * logs[i] : 0;
    return total;
  };
  // Warps can fit better, but they bend any thin ridge that several coordinates share.
  std::optional<Proposal> plain = refitted(points, weights, std::move(straight));
  std::optional<Proposal> warped = refitted(points, weights, std::move(bent));
  return merit(warped) > merit(plain) ? warped : plain;
}

std::optional<Proposal> Proposal::straightened(std::span<const double> points,
                                               std::span<const double> weights) const {
  std::vector<Warp> warps;
  for (std::size_t j = 0; j < warps_.size(); ++j)
    warps.push_back(line_through(points.subspan(j * weights.size(), weights.size()), weights));
  return refitted(points, weights, std::move(warps));
}

std::optional<Proposal> Proposal::refitted(std::span<const double> points, std::span<const double> weights,
                                           std::vector<Warp> warps) const {
  const std::size_t n = warps_.size();
  const std::size_t count = weights.size();
  std::vector<double> scores(n * count);
  for (std::size_t j = 0; j < n; ++j) {
    const auto values = points.subspan(j * count, count);
    Warp& warp = warps[j];
    if (!(warp.slope > 0)) return std::nullopt;
    double mean = 0;
    warp.scores_of(values, &scores[j * count]);
    for (std::size_t i = 0; i < count; ++i) {
      if (weights[i] == 0) scores[j * count + i] = 0;
      mean += weights[i] * scores[j * count + i];
    }
    for (std::size_t i = 0; i < count; ++i) scores[j * count + i] -= mean;
    warp.centre += mean * warp.at(0).second;
  }
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < n; ++j) scores[j * count + i] *= std::sqrt(weights[i]);
  }
  const double trust = effective_size(weights) / (effective_size(weights) + 2.0 * static_cast<double>(n));
  // A proposal a little too wide costs little; one too narrow gives rare, huge weights.
  const double misfit = 1 - effective_size(weights) / static_cast<double>(count);
  const double widening = 1 + std::min(0.5, 1.5 * misfit) / static_cast<double>(n + 2);
  Matrix covariance(n * n);
  for (std::size_t j = 0; j < n; ++j) {
    for (std::size_t k = 0; k <= j; ++k) {
      const double seen =
          std::transform_reduce(&scores[j * count], &scores[j * count] + count, &scores[k * count], 0.0);
      const double before =
          std::inner_product(&factor_[k * n], &factor_[k * n] + k + 1, &factor_[j * n], 0.0);
      // A ridge lies along other scores when the warps change.
      const double rescaled = before * (warps_[j].at(0).second / warps[j].at(0).second) *
                              (warps_[k].at(0).second / warps[k].at(0).second);
      covariance[j * n + k] = covariance[k * n + j] = trust * widening * seen + (1 - trust) * rescaled;
    }
  }
  auto factor = cholesky(covariance, n);
  if (!factor) return std::nullopt;
  Proposal result(std::move(warps), std::move(*factor));

  result.is_defensive_ = is_defensive_;
  return result;
}

double Proposal::log_constant() const {
  double total = 0;
  for (std::size_t j = 0; j < warps_.size(); ++j)
    total -= kLogSqrtTwoPi + std::log(factor_[j * warps_.size() + j] * warps_[j].slope);
  return total;
}

std::vector<std::array<double, 2>> Proposal::copies() const {
  const double unit = 1 / std::sqrt(static_cast<double>(warps_.size()));
  if (!is_defensive_) return {{1, 1}};
  return {{0.75, 1 - 0.1 * unit}, {0.1875, 1 + 0.9 * unit}, {0.0625, 1 + 3 * unit}};
}

void Proposal::to_log_kernels(std::span<double> squares) const {
  const auto all = copies();
  const double widest = -0.5 / (all.back()[1] * all.back()[1]);
  if (all.size() == 1) {
    for (double& value : squares) value *= widest;
    return;
  }
  std::vector<double> totals(squares.size());
  std::vector<double> terms(squares.size());
  for (const auto& [share, scale] : all) {
    const double log_share = std::log(share) - static_cast<double>(warps_.size()) * std::log(scale);
    const double rate = -0.5 / (scale * scale) - widest;
    for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = log_share + rate * squares[i];
    apply_in_place(Op::Exp, terms);
    for (std::size_t i = 0; i < terms.size(); ++i) totals[i] += terms[i];
  }
  apply_in_place(Op::Log, totals);
  for (std::size_t i = 0; i < terms.size(); ++i) squares[i] = totals[i] + widest * squares[i];
}

void Proposal::transform(double* points, std::size_t stride, std::size_t count, const double* choices,
                         double* log_densities) const {
  const std::size_t n = warps_.size();
  const auto all = copies();
  const double constant = log_constant();
  for (std::size_t i = 0; all.size() > 1 && i < count; ++i) {
    std::size_t chosen = 0;
    for (double left = choices[i]; chosen + 1 < all.size() && left > all[chosen][0]; ++chosen)
      left -= all[chosen][0];
    for (std::size_t j = 0; j < n; ++j) points[j * stride + i] *= all[chosen][1];
  }
  correlate(factor_, n, points, stride, {log_densities, count});
  to_log_kernels({log_densities, count});
  for (std::size_t i = 0; i < count; ++i) log_densities[i] += constant;

  std::vector<double> stretches(count, 1.0);
  for (std::size_t j = 0; j < n; ++j) warps_[j].apply({points + j * stride, count}, stretches.data());
  apply_in_place(Op::Log, stretches);
  for (std::size_t i = 0; i < count; ++i) log_densities[i] -= stretches[i];
}

Proposal::Standardised Proposal::standardised(std::span<const double> points) const {
  const std::size_t n = warps_.size();
  const std::size_t count = points.size() / n;
  std::vector<double> z(n * count);
  std::vector<double> stretches(count, 1.0);
  std::vector<double> totals(count, log_constant());
  for (std::size_t j = 0; j < n; ++j) {
    warps_[j].scores_of(points.subspan(j * count, count), &z[j * count]);
    if (warps_[j].is_straight()) continue;
    std::vector<double> scores(&z[j * count], &z[j * count] + count);
    warps_[j].apply(scores, stretches.data());
  }
  apply_in_place(Op::Log, stretches);
  std::vector<double> kernels(count);
  decorrelate(factor_, n, z.data(), kernels);
  to_log_kernels(kernels);
  for (std::size_t i = 0; i < count; ++i) {
    totals[i] += kernels[i] - stretches[i];
    if (std::isnan(totals[i])) totals[i] = -kInf;
  }
  return {std::move(z), std::move(totals)};
}

std::pair<std::vector<double>, double> Proposal::direction(std::size_t axis) const {
  const double* row = &factor_[axis * warps_.size()];
  std::vector<double> unit(row, row + axis + 1);
  const double length = std::sqrt(std::inner_product(row, row + axis + 1, row, 0.0));
  for (double& entry : unit) entry /= length;
  return {unit, length};
}

void Proposal::cover_tails(const BatchFunction& f) {
  constexpr std::array kScores = {0.0, -3.0, -4.0, -5.5, -8.0, 3.0, 4.0, 5.5, 8.0};
  const std::size_t n = warps_.size();
  const std::size_t count = n * kScores.size();
  // Each probe moves one score, and the others follow as far as it predicts them.
  std::vector<double> points(n * count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t lead = i / kScores.size();
    const std::vector<double> unit = direction(lead).first;
    const double score = kScores[i % kScores.size()];
    for (std::size_t j = 0; j <= lead; ++j) points[j * count + i] = std::clamp(score, -4.0, 4.0) * unit[j];
  }
  std::vector<double> unused(count);
  transform(points.data(), count, count, std::vector<double>(count).data(), unused.data());
  for (std::size_t i = 0; i < count; ++i)
    points[i / kScores.size() * count + i] = warps_[i / kScores.size()].at(kScores[i % kScores.size()]).first;
  std::vector<double> heights(count);
  f(points.data(), count, heights.data());
  const Matrix inverse = inverse_of_lower(factor_, n);
  for (std::size_t i = 0; i < count; ++i) {
    // A coordinate that the others nearly fix would be stretched off their ridge.
    const std::size_t lead = i / kScores.size();
    double precision = 0;
    for (std::size_t k = lead; k < n; ++k) precision += std::pow(inverse[k * n + lead], 2);
    if (precision > 16) continue;
    const std::size_t centre = i - i % kScores.size();
    const double drop = heights[i] - heights[centre];
    Warp& warp = warps_[lead];
    double& strength = kScores[i % kScores.size()] < 0 ? warp.far_left : warp.far_right;
    std::vector<double> both;
    for (std::size_t j = 0; j < n; ++j)
      both.insert(both.end(), {points[j * count + i], points[j * count + centre]});
    const auto excess = [&] {
      const std::vector<double> own = standardised(both).densities;
      return drop - (own[0] - own[1]);
    };
    while (strength < 4 * warp.slope && drop > -13 && drop < 1 && excess() > 0.4 - drop / 10)
      strength = std::max(2 * strength, 0.03 * warp.slope);
  }
}

}  // namespace bayes
