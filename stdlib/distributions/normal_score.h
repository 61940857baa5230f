#pragma once

#include "stdlib/expr/expr.h"

namespace bayes {

/// Where the standard normal cdf has this logarithm. It keeps its digits in both tails.
Expr normal_score(const Expr& log_chance);

}  // namespace bayes
