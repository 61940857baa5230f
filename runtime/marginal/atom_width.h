#pragma once

// One value of a discrete quantity may come out differently rounded by each route, as log(10) and log1p(9)
// do.

#include <algorithm>
#include <cmath>

#include "stdlib/math/estimate.h"

namespace bayes {

/// Numbers this near to an atom are that atom. `blur` is the rounding of terms that cancel in it.
inline double atom_width(double x, double blur = 0) {
  return std::min(32 * kEpsilon * std::abs(x) + blur, 0.25);
}

inline bool is_same_atom(double atom, double x, double blur = 0) {
  return atom == x || std::abs(x - atom) <= atom_width(x, blur);
}

/// A point that leaves the atom above it.
inline double below_atom(double x) { return std::nextafter(x - 2 * atom_width(x), -kInf); }

}  // namespace bayes
