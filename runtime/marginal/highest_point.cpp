// The mode of a density that may have several peaks, kinks, poles or flat tops.

#include "runtime/marginal/densest.h"
#include "runtime/marginal/profile.h"
#include "stdlib/math/minimum.h"

namespace bayes {
namespace {

struct Summit {
  Estimate place;
  Estimate height;
};

/// A place near a peak where two parts meet, if the density falls from it in a straight line on both sides.
/// Its values just there are too rough to show that it is the peak.
std::optional<double> cusp_near(const Marginal& marginal, const std::vector<DensityProfile::Sample>& samples,
                                Estimate place, double width) {
  for (std::size_t j = 1; j + 1 < samples.size(); ++j) {
    const double x = samples[j].x;
    if (std::abs(x - place.value) > 2 * place.error || samples[j - 1].x != std::nextafter(x, -kInf) ||
        samples[j + 1].x != std::nextafter(x, kInf))
      continue;
    const auto falls_straight = [&](double step) {
      const Estimate near = samples[j].height - marginal.density(x + step);
      const Estimate far = samples[j].height - marginal.density(x + 2 * step);
      return near.value > 10 * (near.error + far.error) && std::abs(far.value / near.value - 2) < 0.2;
    };
    if (falls_straight(-1e-3 * width) && falls_straight(1e-3 * width)) return x;
  }
  return std::nullopt;
}

/// The peak at or next to sample i.
Summit climb_from(const Marginal& marginal, const std::vector<DensityProfile::Sample>& samples,
                  std::size_t i) {
  const auto& [x, height] = samples[i];
  // The peak's own width: out to the last samples that still fall away from it, or to half its height.
  const auto descend = [&](int direction) {
    std::size_t j = i;
    for (std::size_t next = j + direction; next < samples.size() && std::isfinite(samples[next].x);
         next += direction) {
      if (const Estimate rise = samples[next].height - samples[j].height; rise.value > rise.error) break;
      j = next;
      if (samples[j].height.value < 0.5 * height.value) break;
    }
    return samples[j].x;
  };
  const double lower = descend(-1);
  const double upper = descend(1);
  std::size_t last = i;
  while (last + 1 < samples.size() && is_tie(height, samples[last + 1].height)) ++last;
  const bool is_flat = height.value * (samples[last].x - x) > 1e-2;
  // The last samples before an end are so close to it that only their errors tell them apart.
  const Bounds support = marginal.support();
  for (const double end : {support.lower, support.upper}) {
    const auto& at_end = end == support.lower ? samples.front() : samples.back();
    if (height.value * std::abs(end - x) < 1e-6 &&
        at_end.height.value + at_end.height.error >= height.value - height.error)
      return {{end, at_end.height.value >= height.value ? 0 : std::abs(end - x), height.dimension},
              at_end.height.value > height.value ? at_end.height : height};
  }
  if (std::isinf(height.value) || is_flat || lower == upper) return {{x, 0, height.dimension}, height};
  const Estimate place = polish_minimum([&](double at) { return -marginal.density(at); }, lower, x, upper,
                                        0.4 * (upper - lower));
  if (const auto cusp = cusp_near(marginal, samples, place, upper - lower))
    return {{*cusp, 0, place.dimension}, height};
  const Estimate top = marginal.density(place.value);
  return {place, top.value > height.value ? top : height};
}

}  // namespace

Estimate highest_point(const Marginal& marginal) {
  const DensityProfile profile(marginal);
  const auto& samples = profile.samples();
  const Estimate tallest =
      std::ranges::max(samples, {}, [](const auto& at) { return at.height.value; }).height;
  std::vector<Summit> summits;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Estimate height = samples[i].height;
    if (height.value + height.error < 0.999 * tallest.value - tallest.error) continue;
    const bool rises =
        i == 0 || (height.value > samples[i - 1].height.value && !is_tie(height, samples[i - 1].height));
    const bool falls = i + 1 == samples.size() || height.value > samples[i + 1].height.value ||
                       is_tie(height, samples[i + 1].height);
    if ((rises && falls) || (summits.empty() && height.value == tallest.value))
      summits.push_back(climb_from(marginal, samples, i));
  }
  Summit best = summits.front();
  for (const Summit& other : summits) {
    if (other.height.value > best.height.value && !is_tie(other.height, best.height)) best = other;
  }
  for (const Summit& other : summits) {
    const Estimate lead = best.height - other.height;
    if (lead.value < lead.error && !is_tie(other.height, best.height)) {
      best.place.error = std::max(best.place.error, std::abs(other.place.value - best.place.value));
    }
  }
  return best.place;
}

}  // namespace bayes
