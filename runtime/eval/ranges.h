#pragma once

// Where data or true values meet the ends of a variable's range.

#include "stdlib/math/bounds.h"

namespace bayes::eval {

/// With its finite ends in reach.
inline Bounds closed(Bounds range) {
  range.lower_open = range.lower_open && std::isinf(range.lower);
  range.upper_open = range.upper_open && std::isinf(range.upper);
  return range;
}

inline bool is_within(const Bounds& inner, const Bounds& outer) {
  const Bounds both = hull(inner, outer);
  return both.lower == outer.lower && both.upper == outer.upper && both.lower_open == outer.lower_open &&
         both.upper_open == outer.upper_open;
}

}  // namespace bayes::eval
