#include "runtime/marginal/end_density.h"

#include <array>
#include <cmath>

namespace bayes {
namespace {

/// By a polynomial through values further off, which have smaller errors. A fractional power of the gap would
/// leave up to sixteen times the last term.
Estimate extrapolated(const std::function<Estimate(double)>& density) {
  constexpr double kStep = 4e-3;
  constexpr std::array kWeights = {4.0, -6.0, 4.0, -1.0, 0.0};
  constexpr std::array kLastTerm = {1.0, -4.0, 6.0, -4.0, 1.0};
  Estimate limit;
  double last = 0;
  for (std::size_t k = 0; k < kWeights.size(); ++k) {
    const Estimate value = density(kStep * static_cast<double>(k + 1));
    limit = limit + Estimate{kWeights[k]} * value;
    last += kLastTerm[k] * value.value;
  }
  return limit + Estimate{last, 16 * std::abs(last)};
}

}  // namespace

Estimate density_at_end(const std::function<Estimate(double gap)>& density) {
  Estimate nearest = density(1e-9);
  Estimate nearer = density(1e-7);
  const double near = density(1e-5).value;
  const double rise = std::log(nearest.value / nearer.value);
  const double rise_before = std::log(nearer.value / near);
  // A power of the distance changes by the same factor at each step, and anything with a limit settles.
  const double doubt = 2 * nearer.error / nearer.value;
  if (std::abs(rise_before) > 0.02 + doubt && rise / rise_before > 0.6)
    return {rise > 0 ? kInf : 0, 0, nearest.dimension};
  // The changes fall geometrically, at best as fast as the gaps do.
  const double ratio = std::abs((nearest.value - nearer.value) / (nearer.value - near));
  nearest.error +=
      2 * std::abs(nearest.value - nearer.value) * (ratio < 0.25 ? 4 * std::max(ratio, 0.01) : 1);
  nearer.error += 2 * std::abs(nearer.value - near);
  const Estimate close = nearer.error < nearest.error ? nearer : nearest;
  if (!(close.error > 1e-7 * close.value)) return close;
  const Estimate smooth = extrapolated(density);
  return smooth.error < close.error && std::abs(smooth.value - close.value) <= close.error ? smooth : close;
}

}  // namespace bayes
