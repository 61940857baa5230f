#pragma once

#include "stdlib/expr/expr.h"

namespace bayes {

/// True only if the rules for composing convex functions prove it, in all the variables together.
bool is_concave(const Expr& x);

}  // namespace bayes
