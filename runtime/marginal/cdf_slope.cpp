#include "runtime/marginal/cdf_slope.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace bayes {
namespace {

/// A relative error that shorter steps need not improve on.
constexpr double kSettled = 1e-7;

/// The mean densities over ranges that halve.
using Means = std::array<Estimate, 3>;

/// Richardson's step, for means whose bias falls by the given factor at each halving.
Estimate extrapolated(const Means& means, double factor) {
  const auto from = [&](std::size_t i) {
    return (factor * means[i + 1].value - means[i].value) / (factor - 1);
  };
  const double noise = (factor * means[2].error + means[1].error) / (factor - 1);
  return {std::max(from(1), 0.0), 2 * std::abs(from(1) - from(0)) + noise, means[2].dimension};
}

bool keeps_rising(const Means& means) {
  const double rise = means[2].value - means[1].value;
  return rise > 1e-3 * means[2].value + 10 * means[2].error && rise > 0.8 * (means[1].value - means[0].value);
}

}  // namespace

Estimate slope_of_cdf(const std::function<Estimate(double, double)>& mass, double x, double step) {
  const auto means_over = [&](double below, double above) {
    Means means;
    for (double reach = 2; Estimate & mean : means) {
      const double from = x - reach * below;
      const double to = x + reach * above;
      mean = mass(from, to) / Estimate{to - from};
      reach /= 2;
    }
    return means;
  };
  Estimate best{kInf, kInf};
  for (const double h : {step, 1e-2 * step, 1e-4 * step}) {
    const Means central = means_over(h, h);
    if (keeps_rising(central)) continue;
    const Estimate slope = extrapolated(central, 4);
    if (slope.error < best.error) best = slope;
    if (slope.error <= kSettled * slope.value + 10 * central[2].error) return best;
    // A jump close by spoils only one side.
    for (const Means& side : {means_over(h, 0), means_over(0, h)}) {
      if (const Estimate sided = extrapolated(side, 2); sided.error < best.error) best = sided;
    }
    if (best.error <= kSettled * best.value + 100 * central[2].error) break;
  }
  // Means that keep rising, however short the step, show a pole.
  return best.value == kInf ? Estimate{kInf} : best;
}

}  // namespace bayes
