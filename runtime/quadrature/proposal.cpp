#include "runtime/quadrature/proposal.h"

#include <array>
#include <numeric>

#include "runtime/quadrature/sobol.h"
#include "runtime/quadrature/survey.h"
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

/// Smooth, bounded and of mean about 0 under a normal score: one odd, and one that is flat on the left.
std::array<double, 2> funnel_features(double score) {
  const double squashed = score / std::sqrt(1 + score * score / 16);
  return {squashed, ramp(squashed).first - 0.66};
}

/// The driver that best explains the other scores' spreads, if that is worth more than its noise.
std::optional<Funnel> fit_funnel(std::span<const double> scores, std::span<const double> weights) {
  const std::size_t count = weights.size();
  const std::size_t n = scores.size() / count;
  std::optional<Funnel> best;
  double most_gain = 0.02 + 4 * static_cast<double>(n) / effective_size(weights);
  std::vector<std::array<double, 2>> features(count);
  for (std::size_t k = 0; k < n; ++k) {
    const double* driver = &scores[k * count];
    std::transform(driver, driver + count, features.begin(), funnel_features);
    const auto mean = [&](const auto& term) {
      double total = 0;
      for (std::size_t i = 0; i < count; ++i) total += weights[i] * term(i);
      return total;
    };
    const double variance = mean([&](std::size_t i) { return driver[i] * driver[i]; });
    // The second feature is nearly the first, so a ridge keeps their split steady.
    const double aa = mean([&](std::size_t i) { return features[i][0] * features[i][0]; }) + 0.01;
    const double ab = mean([&](std::size_t i) { return features[i][0] * features[i][1]; });
    const double bb = mean([&](std::size_t i) { return features[i][1] * features[i][1]; }) + 0.01;
    Funnel funnel{k, std::vector<std::array<double, 3>>(n)};
    double gain = 0;
    for (std::size_t j = 0; j < n; ++j) {
      if (j == k) continue;
      const double* own = &scores[j * count];
      const double slope = mean([&](std::size_t i) { return own[i] * driver[i]; }) / variance;
      const auto size = [&](std::size_t i) { return std::abs(own[i] - slope * driver[i]); };
      const double typical = mean(size);
      const double a = mean([&](std::size_t i) { return (size(i) / typical - 1) * features[i][0]; });
      const double b = mean([&](std::size_t i) { return (size(i) / typical - 1) * features[i][1]; });
      funnel.coefficients[j] = {slope, (bb * a - ab * b) / (aa * bb - ab * ab),
                                (aa * b - ab * a) / (aa * bb - ab * ab)};
      gain += 2 * (funnel.coefficients[j][1] * a + funnel.coefficients[j][2] * b);
    }
    if (gain > most_gain) std::tie(best, most_gain) = std::pair(std::move(funnel), gain);
  }
  return best;
}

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
    if (tail > 1e-200) table.push_back({x < 0 ? normal_score(tail) : -normal_score(tail), x});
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

double Funnel::apply(double* scores, std::size_t stride, double direction) const {
  const double lead = scores[driver * stride];
  const std::array<double, 2> features = funnel_features(lead);
  double log_growth = 0;
  for (std::size_t j = 0; j < coefficients.size(); ++j) {
    if (j == driver) continue;
    const double centre = coefficients[j][0] * lead;
    const double own = direction * log_spread(j, features);
    scores[j * stride] = centre + (scores[j * stride] - centre) * std::exp(own);
    log_growth += own;
  }
  return log_growth;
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
    constexpr int kLeads = 13;
    const double driver_sd = scale * std::sqrt(covariance(funnel_->driver, funnel_->driver));
    const double explained = scale * scale * covariance(axis, funnel_->driver) / driver_sd;
    for (int k = -kLeads; k <= kLeads; ++k) {
      const double lead = 0.45 * k;
      const double centre = funnel_->coefficients[axis][0] * driver_sd * lead;
      const double growth = std::exp(funnel_->log_spread(axis, funnel_features(driver_sd * lead)));
      parts.push_back({share * 0.45 * std::exp(-lead * lead / 2 - kLogSqrtTwoPi),
                       centre + (explained * lead - centre) * growth,
                       growth * std::sqrt(sd * sd - explained * explained)});
    }
  }
  if (parts.size() > 1) unwarped = mixture_quantiles(parts, scores);
  for (double& score : unwarped) score = warps_[axis].at(score).first;
  return unwarped;
}

double effective_size(std::span<const double> weights) {
  const double squares = std::transform_reduce(weights.begin(), weights.end(), weights.begin(), 0.0);
  return squares > 0 ? 1 / squares : 0;
}

}  // namespace bayes
