#pragma once

#include <optional>

#include "stdlib/expr/expr.h"

namespace bayes {

/// The inequalities through which alone a quantity depends on the variable, so that it is constant between
/// the places where they change. Nothing if it depends on the variable in any other way.
std::optional<std::vector<Expr>> switches_of(const Expr& quantity, VarId id);

}  // namespace bayes
