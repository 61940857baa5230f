#pragma once

// Where a formula in continuous variables can, or cannot, take one exact value.

#include "stdlib/expr/expr.h"

namespace bayes {

/// The largest parts of a formula that take only whole values. Empty if something else in it is random too.
std::vector<Expr> whole_parts(const Expr& formula);

/// The branches of a piecewise formula that are finite constants, or move only in steps.
std::vector<Expr> resting_branches(const Expr& x);

/// The constants that it becomes when one of its counts is 0.
std::vector<double> values_without_counts(const Expr& x);

/// Continuous quantities are equal with probability 0, which a grid that happens to hit the point cannot
/// know. This leaves of each equality what has a chance.
Expr without_coincidences(const Expr& formula);

/// `a <= b` as `a < b` if the two are almost never equal. Where both level off in a tail, rounding would
/// otherwise scatter ties for an integral to chase.
Expr without_ties(const Expr& condition);

/// The formula with those comparisons settled that repeat or deny one of the conditions, ties apart.
Expr given_that(std::span<const Expr> conditions, const Expr& formula);

}  // namespace bayes
