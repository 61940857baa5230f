#include "runtime/infer/space/hermite_integral.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {

bool suits_hermite(const Expr& log_density, std::span<const Unknown> effects) {
  const auto uses_effect = [&](const Expr& x) {
    return std::any_of(effects.begin(), effects.end(), [&](const Unknown& effect) {
      return x.node().highest >= effect.leaf.ids().min() && x.node().lowest <= effect.leaf.ids().max() &&
             depends_on(x, effect.leaf.ids()[0]);
    });
  };
  const auto is_signed = [&](const Expr& x) {
    return x.bounds().lower < 0 && x.bounds().upper > 0 && uses_effect(x);
  };
  // Data that depend on a square of the effect fit two values of it.
  const auto folds_effect = [&](const Expr& root) {
    return any_node(root, [&](const Expr& x) {
      return (x.op() == Op::Square || x.op() == Op::Pow || (x.op() == Op::Mul && is_signed(x.arg(1)))) &&
             is_signed(x.arg(0));
    });
  };
  const auto is_rugged_in_effect = [&](const Expr& node) {
    const Op op = node.op();
    const bool is_linear = op == Op::Add || op == Op::Sub || op == Op::Neg || op == Op::Mul ||
                           op == Op::Div || op == Op::Weigh || op == Op::Sum || op == Op::Select;
    const bool is_rugged =
        (!is_linear && op != Op::Call && std::any_of(node.args().begin(), node.args().end(), folds_effect)) ||
        op == Op::Sin || op == Op::Cos ||
        (op == Op::Log1p && node.arg(0).bounds().lower >= 0 && node.arg(0).op() != Op::Variable) ||
        (op == Op::LogAddExp && uses_effect(node.arg(0)) && uses_effect(node.arg(1)));
    return is_rugged && uses_effect(node);
  };
  return !effects[0].leaf.bounds().integer && std::ranges::none_of(kinks_of(log_density), uses_effect) &&
         !any_node(log_density, is_rugged_in_effect);
}

}  // namespace bayes
