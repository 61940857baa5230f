#include "runtime/repeat/switches.h"

#include "stdlib/expr/rewrite.h"

namespace bayes {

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
