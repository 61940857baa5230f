#include "stdlib/expr/degree.h"

#include "stdlib/expr/rewrite.h"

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

double power_of_scale(const Expr& formula, std::span<const VarId> ids) {
  NodeMemo<double> known;
  const std::function<double(const Expr&)> power = [&](const Expr& x) {
    return known.get(x, [&]() -> double {
      const Op op = x.op();
      if (op == Op::Variable)
        return !depends_on_any(x, ids) ? 0 : std::ranges::includes(ids, variables_of(x)) ? 1 : kNaN;
      if (op == Op::Neg || op == Op::Abs || op == Op::Sum) return power(x.arg(0));
      if (op == Op::Mul) return power(x.arg(0)) + power(x.arg(1));
      if (op == Op::Div) return power(x.arg(0)) - power(x.arg(1));
      const bool compares = op >= Op::Less && op <= Op::Equal;
      if (!compares && op != Op::Add && op != Op::Sub && !is_extreme(x))
        return std::ranges::all_of(x.args(), [&](const Expr& arg) { return power(arg) == 0; }) ? 0 : kNaN;
      const double first = power(x.arg(x.arg(0).is(0) ? 1 : 0));
      const bool agree = first == power(x.arg(x.arg(1).is(0) ? 0 : 1));
      return !agree ? kNaN : compares ? 0 : first;
    });
  };
  return power(formula);
}

}  // namespace bayes
