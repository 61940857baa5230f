#pragma once

#include "stdlib/expr/expr.h"

namespace bayes {

/// The same conditions, less any a < c that follows from an a < b and a b < c among them, or that is
/// repeated. Each would be one more corner for an integral.
std::vector<Expr> without_implied_orders(std::vector<Expr> conditions);

}  // namespace bayes
