#pragma once

#include <optional>
#include <span>
#include <vector>

#include "stdlib/expr/expr.h"

namespace bayes {

/// coefficient * leaf, or just the coefficient.
struct LinearTerm {
  std::optional<Expr> leaf;
  Expr coefficient;
};

/// Writes a formula as a sum of terms with coefficients free of the `block`, which is in increasing order.
/// Returns false, and lists the variables to blame, if it is not affine in them.
bool expand_linear(const Expr& formula, std::span<const VarId> block, std::vector<LinearTerm>& terms,
                   std::vector<VarId>& culprits);

/// A product as scale * column, where the scale has size 1 and as little of the column is random as can be.
/// Equal scales have equal hashes, however their factors were arranged.
struct Separated {
  Expr scale = 1.0;
  Expr column = 1.0;
};

Separated separate(const Expr& product);

}  // namespace bayes
