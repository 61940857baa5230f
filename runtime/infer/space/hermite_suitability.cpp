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
  // Data that depend on a square of the effect fit two values of it.
  const auto folds_effect = [&](const Expr& root) {
    bool folds = false;
    visit(root, [&](const Expr& x) {
      const auto is_signed = [&](const Expr& y) {
        return y.bounds().lower < 0 && y.bounds().upper > 0 && uses_effect(y);
      };
      folds = folds ||
              ((x.op() == Op::Square || x.op() == Op::Pow || (x.op() == Op::Mul && is_signed(x.arg(1)))) &&
               is_signed(x.arg(0)));
      return !folds;
    });
    return folds;
  };
  const std::vector<Expr> kinks = kinks_of(log_density);
  bool suits = !effects[0].leaf.bounds().integer && std::none_of(kinks.begin(), kinks.end(), uses_effect);
  visit(log_density, [&](const Expr& node) {
    const Op op = node.op();
    const bool is_linear = op == Op::Add || op == Op::Sub || op == Op::Neg || op == Op::Mul ||
                           op == Op::Div || op == Op::Weigh || op == Op::Sum || op == Op::Select;
    const bool is_rugged =
        (!is_linear && op != Op::Call && std::any_of(node.args().begin(), node.args().end(), folds_effect)) ||
        op == Op::Sin || op == Op::Cos ||
        (op == Op::Log1p && node.arg(0).bounds().lower >= 0 && node.arg(0).op() != Op::Variable) ||
        (op == Op::LogAddExp && uses_effect(node.arg(0)) && uses_effect(node.arg(1)));
    suits = suits && !(is_rugged && uses_effect(node));
    return suits;
  });
  return suits;
}

}  // namespace bayes
