#include "stdlib/math/bounds.h"

#include <algorithm>
#include <tuple>

namespace bayes {

Bounds hull(const Bounds& a, const Bounds& b) {
  return {std::min(a.lower, b.lower),
          std::max(a.upper, b.upper),
          (a.lower > b.lower || a.lower_open) && (b.lower > a.lower || b.lower_open),
          (a.upper < b.upper || a.upper_open) && (b.upper < a.upper || b.upper_open),
          a.integer && b.integer,
          a.has_atoms || b.has_atoms || a.integer != b.integer};
}

Bounds overlap(Bounds a, const Bounds& b) {
  if (b.lower > a.lower) std::tie(a.lower, a.lower_open) = std::pair(b.lower, b.lower_open);
  if (b.upper < a.upper) std::tie(a.upper, a.upper_open) = std::pair(b.upper, b.upper_open);
  return a;
}

}  // namespace bayes
