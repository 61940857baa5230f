#include "runtime/quadrature/proposal.h"

#include <array>
#include <numeric>

#include "runtime/quadrature/sobol.h"
#include "runtime/quadrature/survey.h"
#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/math/gaussian.h"
#include "stdlib/math/special.h"

namespace bayes {
namespace {

struct NormalPart {
  double weight;
  double mean;
  double sd;
};

/// By cubic interpolation in a table of the mixture's normal scores, which are nearly linear.
std::vector<double> mixture_quantiles(std::span<const NormalPart> parts, std::span<const double> scores) {
  std::vector<double> places;
  add_fan(places, 0, std::ranges::max(parts, {}, &NormalPart::weight).sd, 300, 110);
  std::vector<std::array<double, 2>> table;
  for (const double x : places) {
    double tail = 0;
    for (const NormalPart& part : parts)
      tail +=
          part.weight * std::erfc(std::copysign(1.0, x) * (x - part.mean) / (part.sd * std::sqrt(2.0))) / 2;
    if (tail > 1e-200) table.push_back({x < 0 ? normal_quantile(tail) : -normal_quantile(tail), x});
  }
  std::vector<double> quantiles;
  std::size_t first = 0;
  for (const double score : scores) {
    while (first + 4 < table.size() && table[first + 2][0] < score) ++first;
    double total = 0;
    for (std::size_t a = first; a < first + 4; ++a) {
      double basis = 1;
      for (std::size_t b = first; b < first + 4; ++b)
        basis *= a == b ? 1 : (score - table[b][0]) / (table[a][0] - table[b][0]);
      total += basis * table[a][1];
    }
    quantiles.push_back(total);
  }
  return quantiles;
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

std::optional<Proposal> Proposal::refitted(std::span<const double> points, std::span<const double> weights,
                                           bool seek_funnel) const {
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
    for (std::size_t i = 0; i < count; ++i) scores[j * count + i] -= mean;
    warp.centre += mean * warp.at(0).second;
    warps.push_back(warp);
  }
  const std::optional<Funnel> funnel = seek_funnel || funnel_ ? fit_funnel(scores, weights) : std::nullopt;
  for (std::size_t i = 0; i < count; ++i) {
    if (funnel) funnel->apply(&scores[i], count, -1);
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
      covariance[j * n + k] = covariance[k * n + j] = trust * widening * seen + (1 - trust) * before;
    }
  }
  auto factor = cholesky(covariance, n);
  if (!factor) return std::nullopt;
  Proposal result(std::move(warps), std::move(*factor));
  result.funnel_ = funnel;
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

double Proposal::log_kernel(std::span<const std::array<double, 2>> copies, double squares) const {
  if (copies.size() == 1) return -squares / 2;
  const double widest = squares / (2 * copies.back()[1] * copies.back()[1]);
  double total = 0;
  for (const auto& [share, scale] : copies)
    total += share * std::exp(widest - squares / (2 * scale * scale) -
                              static_cast<double>(warps_.size()) * std::log(scale));
  return std::log(total) - widest;
}

void Proposal::transform(double* points, std::size_t stride, std::size_t count, const double* choices,
                         double* log_densities) const {
  const std::size_t n = warps_.size();
  const auto all = copies();
  const double constant = log_constant();
  for (std::size_t i = 0; i < count; ++i) {
    std::size_t chosen = 0;
    for (double left = choices[i]; chosen + 1 < all.size() && left > all[chosen][0]; ++chosen)
      left -= all[chosen][0];
    double squares = 0;
    for (std::size_t j = 0; j < n; ++j) squares += std::pow(points[j * stride + i] *= all[chosen][1], 2);
    log_densities[i] = constant + log_kernel(all, squares);
  }
  std::vector<double> stretches(count, 1.0);
  for (std::size_t j = n; j-- > 0;) {
    double* x = points + j * stride;
    for (std::size_t i = 0; i < count; ++i) x[i] *= factor_[j * n + j];
    for (std::size_t k = 0; k < j; ++k) {
      for (std::size_t i = 0; i < count; ++i) x[i] += factor_[j * n + k] * points[k * stride + i];
    }
  }
  for (std::size_t i = 0; funnel_ && i < count; ++i)
    log_densities[i] -= funnel_->apply(points + i, stride, 1);
  for (std::size_t j = 0; j < n; ++j) {
    double* x = points + j * stride;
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
    z[j] = warps_[j].score_of(point[j * stride]);
    total -= std::log(warps_[j].at(z[j]).second / warps_[j].slope);
  }
  if (funnel_) total += funnel_->apply(z.data(), 1, -1);
  for (std::size_t j = 0; j < n; ++j) {
    const double* row = &factor_[j * n];
    z[j] = (z[j] - std::inner_product(row, row + j, z.begin(), 0.0)) / row[j];
  }
  total += log_kernel(copies(), std::inner_product(z.begin(), z.end(), z.begin(), 0.0));
  return std::isnan(total) ? -kInf : total;
}

void Proposal::cover_tails(const BatchFunction& f) {
  constexpr std::array kScores = {0.0, -3.0, -4.0, -5.5, -8.0, 3.0, 4.0, 5.5, 8.0};
  const std::size_t n = warps_.size();
  const std::size_t count = n * kScores.size();
  // Each probe moves one score, and the others follow as far as it predicts them.
  std::vector<double> points(n * count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t lead = i / kScores.size();
    const double* row = &factor_[lead * n];
    const double sd = std::sqrt(std::inner_product(row, row + lead + 1, row, 0.0));
    const double score = kScores[i % kScores.size()];
    for (std::size_t j = 0; j <= lead; ++j)
      points[j * count + i] = std::clamp(score, -4.0, 4.0) * row[j] / sd;
  }
  std::vector<double> unused(count);
  transform(points.data(), count, count, std::vector<double>(count).data(), unused.data());
  for (std::size_t i = 0; i < count; ++i)
    points[i / kScores.size() * count + i] = warps_[i / kScores.size()].at(kScores[i % kScores.size()]).first;
  std::vector<double> heights(count);
  f(points.data(), count, heights.data());
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t centre = i - i % kScores.size();
    const double drop = heights[i] - heights[centre];
    Warp& warp = warps_[i / kScores.size()];
    double& strength = kScores[i % kScores.size()] < 0 ? warp.far_left : warp.far_right;
    const auto excess = [&] {
      return drop - (log_density(&points[i], count) - log_density(&points[centre], count));
    };
    for (int attempt = 0; attempt < 8 && drop > -13 && excess() > 0.4 - drop / 10; ++attempt)
      strength = std::max(2 * strength, 0.03 * warp.slope);
  }
}

std::vector<double> Proposal::quantiles(std::size_t axis, std::span<const double> scores) const {
  const std::size_t n = warps_.size();
  const auto covariance = [&](std::size_t a, std::size_t b) {
    return std::inner_product(&factor_[a * n], &factor_[a * n] + std::min(a, b) + 1, &factor_[b * n], 0.0);
  };
  std::vector<double> unwarped(scores.begin(), scores.end());
  for (double& score : unwarped) score *= std::sqrt(covariance(axis, axis));
  // Given the copy and the driver the score is normal, so it is a mixture of normals over those.
  std::vector<NormalPart> parts;
  for (const auto& [share, scale] : copies()) {
    const double sd = scale * std::sqrt(covariance(axis, axis));
    if (!funnel_ || funnel_->driver == axis) {
      parts.push_back({share, 0, sd});
      continue;
    }
    constexpr int kLeads = 20;
    const double driver_sd = scale * std::sqrt(covariance(funnel_->driver, funnel_->driver));
    const double explained = scale * scale * covariance(axis, funnel_->driver) / driver_sd;
    for (int k = -kLeads; k <= kLeads; ++k) {
      const double lead = 0.3 * k;
      const double centre = funnel_->coefficients[axis][0] * driver_sd * lead;
      const double growth = std::exp(funnel_->log_spread(axis, Funnel::features_of(driver_sd * lead)));
      parts.push_back({share * 0.3 * std::exp(-lead * lead / 2 - kLogSqrtTwoPi),
                       centre + (explained * lead - centre) * growth,
                       growth * std::sqrt(sd * sd - explained * explained)});
    }
  }
  if (parts.size() > 1) unwarped = mixture_quantiles(parts, scores);
  for (double& score : unwarped) score = warps_[axis].at(score).first;
  return unwarped;
}

}  // namespace bayes
