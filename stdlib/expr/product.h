#pragma once

#include <optional>
#include <vector>

#include "stdlib/expr/expr.h"

namespace bayes {

/// A formula of size 1 as the conditions under which it is not 0, times its other factors.
struct Product {
  explicit Product(const Expr& formula);

  [[nodiscard]] Expr formula() const;

  /// Formulas that add up to this one and have one max, abs, `if` or `or` fewer, so that more of their
  /// conditions are plain comparisons. Empty if there is none to remove.
  [[nodiscard]] std::vector<Expr> pieces(bool splits_sums) const;

  std::vector<Expr> conditions;
  std::vector<Expr> factors;
};

/// Formulas that add up to one of size 1, each for a side of its innermost max, min or abs. Empty if it has
/// none.
std::vector<Expr> sides_of_corner(const Expr& formula);

/// The same for the first `if` that only counts decide.
std::vector<Expr> sides_of_switch(const Expr& formula);

/// Whether a formula is a quotient whose divisor may have either sign. The divisor is smooth, so it is almost
/// never 0.
bool has_pole(const Expr& x);
/// Formulas that add up to one that compares such a quotient, for each sign of the divisor. Empty if it has
/// none.
std::vector<Expr> sides_of_pole(const Expr& formula);

}  // namespace bayes
