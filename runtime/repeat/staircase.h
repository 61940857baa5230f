#pragma once

#include "runtime/repeat/axis.h"

namespace bayes {

/// Sums a quantity over independent axes, by searching one of them for the places where the quantity changes.
/// Null unless it changes only at inequalities that are provably monotone along it.
std::function<Sums(Band)> staircase_sum(const Expr& quantity, const Axes& axes);

/// By the same search, its value in every data set, in the order of locate().
std::optional<std::vector<Estimate>> staircase_values(const Expr& quantity, const Axes& axes);

}  // namespace bayes
