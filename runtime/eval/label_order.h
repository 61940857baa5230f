#pragma once

// Vectors are matched by label where both have labels, and by position otherwise. Where it is not clear which
// the user means, they are refused.

#include "runtime/eval/array.h"

namespace bayes::eval {

/// Widens `shape` to cover a vector of the same length. Returns the order to put that vector's elements in,
/// if it has the same labels in another.
std::optional<Indices> match_labels(Shape& shape, const Shape& other);

}  // namespace bayes::eval
