#pragma once

// The degree of a formula as a polynomial.

#include <functional>

#include "stdlib/expr/node_memo.h"

namespace bayes {

/// Stands for any degree above the fourth, and for what is not a polynomial.
inline constexpr int kHighDegree = 5;

/// In the chosen variables together. It remembers each node that it has met.
class Degrees {
 public:
  /// No chosen id lies outside the range.
  explicit Degrees(std::function<bool(VarId)> is_chosen, VarId lowest = 0,
                   VarId highest = std::numeric_limits<VarId>::max())
      : is_chosen_(std::move(is_chosen)), lowest_(lowest), highest_(highest) {}

  int of(const Expr& x);

 private:
  int of_operator(const Expr& x);

  std::function<bool(VarId)> is_chosen_;
  VarId lowest_;
  VarId highest_;
  NodeMemo<int> known_;
};

int degree_in(const Expr& formula, VarId id);

/// When those variables are all multiplied by one positive number, the power of it that multiplies the
/// formula. NaN if its form shows none. The ids are in increasing order.
double power_of_scale(const Expr& formula, std::span<const VarId> ids);

}  // namespace bayes
