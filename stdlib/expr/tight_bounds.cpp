// A formula that is affine in each of some bounded variables takes its extremes at their corners.

#include <map>

#include "stdlib/expr/node.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

constexpr std::size_t kMostCornerVariables = 6;

Bounds at_corners(const Expr& x, std::span<const Expr> leaves) {
  if (leaves.empty()) return x.bounds();
  const Expr& leaf = leaves.front();
  if (depends_on(derivative(x, leaf), leaf.ids()[0])) return at_corners(x, leaves.subspan(1));
  const auto at = [&](double end) { return at_corners(replaced(x, leaf, end), leaves.subspan(1)); };
  return hull(at(leaf.bounds().lower), at(leaf.bounds().upper));
}

/// Each bounded power or exponential becomes a variable of its own, so that 1 - exp(x) and exp(x) are seen to
/// add up to 1.
Expr with_powers_as_variables(const Expr& formula) {
  std::map<std::uint64_t, Expr> variables;
  VarId next = formula.node().highest + 1;
  return rewrite(formula, [&](const Expr& x) -> std::optional<Expr> {
    if (x.op() != Op::Exp && x.op() != Op::Expm1 && x.op() != Op::Pow) return std::nullopt;
    const Expr power = x.op() == Op::Expm1 ? exp(x.arg(0)) : x;
    if (!power.bounds().bounded()) return x;
    const auto [known, is_new] = variables.try_emplace(power.hash());
    if (is_new) {
      known->second = Expr::variables(Indices::range(next, x.size()), power.bounds());
      next += static_cast<VarId>(x.size());
    }
    return x.op() == Op::Expm1 ? known->second - 1.0 : known->second;
  });
}

/// As max(a, b) - min(a, b) is.
bool is_range(const Expr& x) {
  return x.op() == Op::Sub && x.arg(0).op() == Op::Max && x.arg(1).op() == Op::Min &&
         has_operand(x.arg(1), x.arg(0).arg(1));
}

}  // namespace

Bounds tight_bounds(const Expr& formula) {
  if (formula.is_constant()) return formula.bounds();
  if (is_range(formula)) return overlap(formula.bounds(), {0, kInf});
  const Expr x = with_powers_as_variables(formula);
  std::vector<Expr> leaves;
  bool polynomial = true;
  visit(x, [&](const Expr& node) {
    const Op op = node.op();
    const bool bounded = node.bounds().bounded();
    if (op == Op::Variable && bounded) leaves.push_back(node);
    polynomial = polynomial && (op <= Op::Neg || op == Op::Add || op == Op::Sub || op == Op::Mul ||
                                op == Op::Div || op == Op::Square || op == Op::Logistic || op == Op::Exp);
    return polynomial;
  });
  Bounds bounds = formula.bounds();
  if (!polynomial || leaves.empty() || leaves.size() > kMostCornerVariables) return bounds;
  const Bounds corners = at_corners(x, leaves);
  // Inside the box of continuous variables, a corner's value has probability 0.
  const bool open =
      corners.lower < corners.upper &&
      std::all_of(leaves.begin(), leaves.end(),
                  [](const Expr& leaf) { return leaf.bounds().lower_open && leaf.bounds().upper_open; }) &&
      x.size() == 1;
  if (corners.lower > bounds.lower)
    bounds = {corners.lower, bounds.upper, open, bounds.upper_open, bounds.integer};
  if (corners.upper < bounds.upper)
    bounds = {bounds.lower, corners.upper, bounds.lower_open, open, bounds.integer};
  return bounds;
}

bool holds_by_bounds(const Expr& condition) {
  if (condition.is_constant()) return condition.bounds().lower > 0;
  if (condition.op() == Op::And) return std::ranges::all_of(condition.args(), holds_by_bounds);
  if (condition.op() == Op::Or) return std::ranges::any_of(condition.args(), holds_by_bounds);
  if (!is_order(condition)) return false;
  const Bounds gap = tight_bounds(condition.arg(1) - condition.arg(0));
  return condition.op() == Op::Less ? gap.positive() : gap.lower >= 0;
}

}  // namespace bayes
