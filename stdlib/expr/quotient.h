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

/// The same for the two sides of a comparison, a constant included if the other side is like that. Both may
/// be scaled by one positive number.
std::array<Expr, 2> as_quotients(const Expr& a, const Expr& b, const ListedValues& listed = {});

/// Does that to each comparison.
Expr with_ties_kept(const Expr& formula);

}  // namespace bayes
