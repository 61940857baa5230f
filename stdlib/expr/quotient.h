#pragma once

// A formula in counts, such as y / 20 - x / 20, often equals a limit or itself at other counts. As one
// quotient of whole numbers it is rounded only once, so those ties hold.

#include <array>
#include <functional>
#include <optional>

#include "stdlib/expr/expr.h"

namespace bayes {

/// The values of a variable that takes only a known few, as a column.
using ListedValues = std::function<std::optional<Expr>(VarId)>;

/// Unchanged unless it is made of counts and short decimals or fractions.
Expr as_quotient(const Expr& x, const ListedValues& listed = {});

/// A constant as the short decimal or fraction that it is but for rounding, as 0.7 - 0.4 is 0.3.
Expr as_fraction(const Expr& constant);

/// a < b, a <= b or a == b. Where a formula in counts is no quotient, as with a logarithm, sides that differ
/// by no more than rounding are equal.
Expr compare_keeping_ties(Op op, const Expr& a, const Expr& b, const ListedValues& listed = {});

/// Does that to each comparison.
Expr with_ties_kept(const Expr& formula);

}  // namespace bayes
