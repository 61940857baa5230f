#pragma once

#include <optional>

#include "stdlib/expr/expr.h"

namespace bayes {

/// The formula with each long sum estimated from a fixed sample of its rows, which keeps its broad shape at a
/// small part of the cost. Nothing if it has no such sum.
std::optional<Expr> sketch_of(const Expr& formula);

}  // namespace bayes
