#pragma once

// A formula in counts, such as y / 20 - x / 20, often equals a limit or itself at other counts. As one
// quotient of whole numbers it is rounded only once, so those ties hold.

#include <array>

#include "stdlib/expr/expr.h"

namespace bayes {

/// Unchanged unless it is made of counts and short decimals or fractions.
Expr as_quotient(const Expr& x);

/// The same for the two sides of a comparison, a constant included if the other side is like that.
std::array<Expr, 2> as_quotients(const Expr& a, const Expr& b);

}  // namespace bayes
