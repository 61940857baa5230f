#pragma once

// The distribution of a smooth quantity that algebra cannot invert. Parallel lines cross its level sets.
// Along each, the quantity and the running mass are tabulated once, so a probability needs only
// interpolation.

#include "runtime/quadrature/transects.h"

namespace bayes {

struct Level {
  /// The share of the mass in which the quantity is no greater.
  Estimate below;
  Estimate density;
};

Level level_at(const Transects& transects, double value);

}  // namespace bayes
