#pragma once

// The standard normal distribution.

#include "stdlib/math/tails.h"

namespace bayes {

/// Where erfc nears underflow, and the asymptotic series of DLMF 7.12.1 has long converged.
inline constexpr double kFarNormalTail = 35;

/// The upper tail over the density by that series, for a number or a vector of them.
template <class V>
[[gnu::always_inline]] inline V far_mills_ratio(V z) {
  const V step = 1 / (z * z);
  V series = 1 - V{};
  for (int k = 8; k > 0; --k) series = 1 - (2.0 * k - 1) * step * series;
  return series / z;
}

LogTails normal_tails(double z);

/// The inverse cdf, to a few units in the last place. Infinite at 0 and 1, and NaN outside them.
double normal_quantile(double p);

}  // namespace bayes
