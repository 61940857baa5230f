#include "runtime/marginal/end_density.h"

#include <cmath>

namespace bayes {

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
  nearest.error += 2 * std::abs(nearest.value - nearer.value);
  nearer.error += 2 * std::abs(nearer.value - near);
  return nearer.error < nearest.error ? nearer : nearest;
}

}  // namespace bayes
