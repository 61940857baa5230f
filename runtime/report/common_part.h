#pragma once

#include "stdlib/expr/expr.h"

namespace bayes {

/// Formulas of size 1, each written as `common` plus its own remainder.
struct CommonPart {
  Expr common;
  std::vector<Expr> remainders;
};

/// Takes out the additive terms that all the formulas share, such as the max(a, b) in two regrets.
CommonPart split_common_part(std::span<const Expr> formulas);

}  // namespace bayes
