#include "runtime/quadrature/funnel.h"

#include <tuple>

#include "runtime/quadrature/nodes.h"
#include "runtime/quadrature/warp.h"

namespace bayes {
namespace {

/// Smooth, bounded and of mean about 0 under a normal score: one odd, and one that is flat on the left.
std::array<double, 2> funnel_features(double score) {
  const double squashed = score / std::sqrt(1 + score * score / 16);
  return {squashed, ramp(squashed).first - 0.66};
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

Funnel::Features Funnel::features_of(double lead) {
  return {funnel_features(lead),
          funnel_features(lead / std::sqrt(std::sqrt(1 + std::pow(lead * lead / 4, 2))))};
}

double Funnel::apply(double* scores, std::size_t stride, double direction) const {
  const double lead = scores[driver * stride];
  const Features features = features_of(lead);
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

}  // namespace bayes
