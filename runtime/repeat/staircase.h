#pragma once

#include "runtime/repeat/axis.h"

namespace bayes {

/// The average of a quantity over independent axes, by searching one of them for the places where the
/// quantity changes. Nothing unless it changes only at inequalities that are provably monotone along it.
std::optional<Total> sum_staircase(const Expr& quantity, Axes axes);

}  // namespace bayes
