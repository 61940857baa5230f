#include "runtime/repeat/switches.h"

#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {

Expr with_plain_switches(const Expr& quantity) {
  return rewrite(quantity, [](const Expr& x) -> std::optional<Expr> {
    if ((x.op() != Op::Less && x.op() != Op::LessEqual) || x.size() > 1) return std::nullopt;
    const bool is_above = x.arg(0).is_constant();
    const Expr& corner = x.arg(is_above ? 1 : 0);
    if (!is_corner(corner) || !x.arg(is_above ? 0 : 1).is_constant()) return std::nullopt;
    const auto side = [&](const Expr& value) {
      return with_plain_switches(is_above ? with_args(x, {x.arg(0), value})
                                          : with_args(x, {value, x.arg(1)}));
    };
    const Expr first = side(corner.arg(0));
    const Expr second = side(corner.op() == Op::Abs ? -corner.arg(0) : corner.arg(1));
    return is_above == (corner.op() != Op::Min) ? either(first, second) : both(first, second);
  });
}

std::optional<std::vector<Expr>> switches_of(const Expr& quantity, VarId id) {
  std::vector<Expr> switches;
  bool stepwise = true;
  visit(quantity, [&](const Expr& node) {
    if (!depends_on(node, id)) return false;
    const bool is_switch = (node.op() == Op::Less || node.op() == Op::LessEqual) && node.size() == 1;
    if (is_switch) switches.push_back(node);
    stepwise = stepwise && node.op() != Op::Variable;
    return stepwise && !is_switch;
  });
  return stepwise ? std::optional(switches) : std::nullopt;
}

}  // namespace bayes
