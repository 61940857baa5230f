#pragma once

#include <map>
#include <optional>

#include "stdlib/expr/expr.h"

namespace bayes {

/// A total, product, max or min of terms that use one variable each, so that it can be built up one variable
/// at a time.
struct Fold {
  /// Add, Mul, Max or Min.
  Op op = Op::Add;
  std::map<VarId, Expr> terms;
  /// The variable that stands for it.
  VarId id = 0;

  /// Its value before any term.
  [[nodiscard]] double start() const;
};

/// A formula that sees its variables only through folds.
struct Folded {
  Expr formula;
  std::vector<Fold> folds;
  /// A fold must stay below this, or the formula would lose digits that the original keeps.
  double largest_exact = kInf;
};

/// The folds take ids from `next_id` on. Nothing if it would need more than `most` of them.
std::optional<Folded> folded(const Expr& formula, VarId next_id, std::size_t most);

}  // namespace bayes
