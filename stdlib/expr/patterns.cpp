#include "stdlib/expr/patterns.h"

#include <algorithm>

#include "stdlib/expr/rewrite.h"

namespace bayes {

bool has_continuous_variable(const Expr& x) {
  return any_node(x, [](const Expr& node) { return node.op() == Op::Variable && !node.bounds().integer; });
}

bool grows_slowly(const Expr& formula) {
  return formula.bounds().bounded() || !any_node(formula, [](const Expr& x) {
           const Op op = x.op();
           return op == Op::Exp || op == Op::Expm1 || op == Op::Log || op == Op::Log1p || op == Op::Pow ||
                  op == Op::Lgamma || op == Op::Call || (op == Op::Div && !x.arg(1).is_constant());
         });
}

bool is_extreme_of_variables(const Expr& x) {
  return is_extreme(x) &&
         !any_node(x, [&](const Expr& node) { return node.op() != x.op() && node.op() != Op::Variable; });
}

bool is_bump(const Expr& x) {
  return x.op() == Op::Exp && x.arg(0).bounds().upper < kInf &&
         any_node(x, [](const Expr& inner) { return inner.op() == Op::Square; });
}

const Expr* clipped_at_zero(const Expr& x) {
  if (!is_extreme(x)) return nullptr;
  return x.arg(0).is(0) ? &x.arg(1) : x.arg(1).is(0) ? &x.arg(0) : nullptr;
}

bool has_operand(const Expr& chain, const Expr& operand) {
  bool found = false;
  visit(chain, [&](const Expr& x) {
    found = found || same(x, operand);
    return x.op() == chain.op();
  });
  return found;
}

Expr meeting_point(Expr x, bool (*stops)(const Expr&)) {
  const auto is_random = [](const Expr& arg) { return !arg.is_constant(); };
  while (!(stops != nullptr && stops(x)) && std::ranges::count_if(x.args(), is_random) == 1)
    x = Expr(*std::ranges::find_if(x.args(), is_random));
  return x;
}

Limited as_limited(const Expr& order) {
  const Expr& low = order.arg(0);
  const Expr& high = order.arg(1);
  const auto is_fixed = [](const Expr& x) { return x.is_constant() && x.estimate().dimension == 0; };
  if (is_fixed(low)) return {high, low, true};
  return is_fixed(high) ? Limited{low, high} : Limited{low - high, 0.0};
}

}  // namespace bayes
