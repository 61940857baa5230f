#pragma once

// Shapes of formula that several rules look for.

#include "stdlib/expr/expr.h"

namespace bayes {

inline bool is_order(const Expr& x) { return x.op() == Op::Less || x.op() == Op::LessEqual; }

/// How many rows meet a condition, as in sum(life > 300).
inline bool is_tally(const Expr& x) {
  return x.op() == Op::Sum && x.size() == 1 && x.arg(0).bounds().boolean();
}

/// Then its logarithm is a sum.
inline bool is_positive_product(const Expr& x) {
  return (x.op() == Op::Mul || x.op() == Op::Div) && x.bounds().lower >= 0;
}

inline bool is_wave(const Expr& x) { return x.op() == Op::Sin || x.op() == Op::Cos; }

/// Such as exp(-((x - a) / w)^2), which could lie wholly between two steps of a rule.
bool is_bump(const Expr& x);

bool has_continuous_variable(const Expr& x);

/// Whether the far tails of the variables in it cannot decide its mean.
bool grows_slowly(const Expr& formula);

/// The greatest or the least of plain variables, as in max(a, b, c).
bool is_extreme_of_variables(const Expr& x);

/// The x of max(x, 0) or min(x, 0). Null for any other formula.
const Expr* clipped_at_zero(const Expr& x);

/// Whether a chain of one operator, such as max(a, b, c), has this among its operands.
bool has_operand(const Expr& chain, const Expr& operand);

/// The least part of a formula that holds all its variables, or the first on the way there that passes a
/// test.
Expr meeting_point(Expr x, bool (*stops)(const Expr&) = nullptr);

/// An inequality as a quantity on one side of a constant.
struct Limited {
  Expr quantity;
  Expr limit;
  bool is_above = false;
};

/// If neither side is a constant, their difference is compared with 0.
Limited as_limited(const Expr& order);

}  // namespace bayes
