#include "stdlib/expr/degree.h"

namespace bayes {

int Degrees::of(const Expr& x) {
  if (x.node().highest < lowest_ || x.node().lowest > highest_) return 0;
  return known_.get(x, [&] { return std::min(of_operator(x), kHighDegree); });
}

int Degrees::of_operator(const Expr& x) {
  const Op op = x.op();
  for (std::size_t i = 0; op == Op::Variable && i < x.size(); ++i) {
    if (is_chosen_(x.ids()[i])) return 1;
  }
  int most = 0;
  int total = 0;
  for (const Expr& arg : x.args()) {
    const int own = of(arg);
    most = std::max(most, own);
    total += own;
  }
  const bool keeps = op == Op::Add || op == Op::Sub || op == Op::Neg || op == Op::Sum ||
                     (op == Op::Div && of(x.arg(1)) == 0) || (op == Op::Select && of(x.arg(0)) == 0);
  if (keeps || most == 0) return most;
  return op == Op::Mul || op == Op::Weigh ? total : op == Op::Square ? 2 * most : kHighDegree;
}

int degree_in(const Expr& formula, VarId id) {
  return Degrees([id](VarId other) { return other == id; }, id, id).of(formula);
}

}  // namespace bayes
