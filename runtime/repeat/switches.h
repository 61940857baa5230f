#pragma once

#include <optional>

#include "stdlib/expr/expr.h"

namespace bayes {

/// Writes a max, min or abs that is compared with a constant as comparisons of its sides, and such a quantile
/// as a probability.
Expr with_plain_switches(const Expr& quantity);

/// The inequalities through which alone a quantity depends on the variable, so that it is constant between
/// the places where they change. Nothing if it depends on the variable in any other way.
std::optional<std::vector<Expr>> switches_of(const Expr& quantity, VarId id);

}  // namespace bayes
