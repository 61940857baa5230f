#include "runtime/quadrature/funnel.h"

#include <tuple>

#include "runtime/quadrature/nodes.h"
#include "runtime/quadrature/warp.h"
#include "stdlib/expr/kernels/kernels.h"
#include "stdlib/expr/kernels/wide.h"

namespace bayes {
namespace {

/// Smooth, bounded and of mean about 0 under a normal score: one odd, and one that is flat on the left.
inline std::array<double, 2> funnel_features(double score) {
  const double squashed = score / std::sqrt(1 + score * score / 16);
  return {squashed, ramp(squashed).first - 0.66};
}

inline Funnel::Features both_features(double lead) {
  const double quarter = lead * lead / 4;
  return {funnel_features(lead), funnel_features(lead / std::sqrt(std::sqrt(1 + quarter * quarter)))};
}

BAYES_WIDE void apply_funnel(const Funnel& funnel, double* scores, std::size_t stride, std::size_t count,
                             double direction, double* log_densities) {
  const double* leads = scores + funnel.driver * stride;
  std::vector<Funnel::Features> features(count);
  for (std::size_t i = 0; i < count; ++i) features[i] = both_features(leads[i]);
  std::vector<double> growths(count);
  for (std::size_t j = 0; j < funnel.coefficients.size(); ++j) {
    if (j == funnel.driver) continue;
    for (std::size_t i = 0; i < count; ++i) growths[i] = direction * funnel.log_spread(j, features[i]);
    for (std::size_t i = 0; i < count; ++i) log_densities[i] -= growths[i];
    apply_in_place(Op::Exp, growths);
    const double slope = funnel.coefficients[j][0];
    double* own = scores + j * stride;
    for (std::size_t i = 0; i < count; ++i)
      own[i] = slope * leads[i] + (own[i] - slope * leads[i]) * growths[i];
  }
}

}  // namespace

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

Funnel::Features Funnel::features_of(double lead) { return both_features(lead); }

void Funnel::apply(double* scores, std::size_t stride, std::size_t count, double direction,
                   double* log_densities) const {
  apply_funnel(*this, scores, stride, count, direction, log_densities);
}

}  // namespace bayes
