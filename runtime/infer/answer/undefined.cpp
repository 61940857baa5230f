#include "runtime/infer/answer/undefined.h"

#include "runtime/infer/answer/average.h"
#include "stdlib/expr/node_memo.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/zeros.h"

namespace bayes {
namespace {

/// The event that a formula takes a logarithm, root or power of a negative number, leaves the domain of a
/// call, or takes a mean that does not exist, on a branch that is taken.
Expr undefined_when(const Expr& formula) {
  NodeMemo<Expr> known;
  const std::function<Expr(const Expr&)> event = [&](const Expr& x) -> Expr {
    if (x.op() == Op::Constant) return std::isnan(x.value()) ? 1.0 : 0.0;
    if (x.args().empty() || x.size() > 1 || x.op() == Op::Sum) return 0.0;
    return known.get(x, [&] {
      const Op op = x.op();
      Expr fails = event(x.arg(0));
      if (op == Op::Select || op == Op::Weigh) {
        const Expr taken = x.arg(0).bounds().boolean() ? x.arg(0) : negation(equal(x.arg(0), 0.0));
        fails = either(fails, either(both(taken, event(x.arg(1))),
                                     op == Op::Select ? both(negation(taken), event(x.arg(2))) : 0.0));
      } else {
        for (const Expr& arg : x.args().subspan(1))
          fails = either(fails, op == Op::And ? both(x.arg(0), event(arg)) : event(arg));
      }
      if (op == Op::Call) return either(fails, x.function()->is_undefined(x.args()));
      const double least = op == Op::Log1p ? -1
                           : op == Op::Log || op == Op::Sqrt || (op == Op::Pow && !x.arg(1).bounds().integer)
                               ? 0
                               : -kInf;
      if (x.arg(0).bounds().lower < least && tight_bounds(x.arg(0)).lower < least)
        fails = either(fails, less(x.arg(0), least));
      return fails;
    });
  };
  return event(formula);
}

}  // namespace

bool may_be_undefined(Engine& engine, const Expr& q) {
  const Expr event = q.depth() == 0 ? 0.0 : undefined_when(q);
  return !event.is(0) && expectation(engine, event).value > 1e-12;
}

std::optional<double> forced_mean(Engine& engine, const Expr& q) {
  if (may_be_undefined(engine, q)) return kNaN;
  std::vector<Expr> poles;
  visit(q, [&](const Expr& x) {
    const Op op = x.op();
    const bool has_pole = op == Op::Div || op == Op::Log || (op == Op::Pow && x.arg(1).bounds().lower < 0);
    if (has_pole && x.size() == 1 && !zero_event(x.arg(op == Op::Div ? 1 : 0)).is(0)) poles.push_back(x);
    return x.size() == 1 && !x.bounds().bounded();
  });
  std::optional<double> total;
  for (const Expr& pole : poles) {
    const Expr& divisor = pole.arg(pole.op() == Op::Div ? 1 : 0);
    const Expr is_zero = zero_event(divisor);
    // An equality may seem to hold on a sliver that rounding makes.
    const auto is_blurred = [](const Expr& x) { return x.op() == Op::Equal && has_continuous_variable(x); };
    const double least = any_node(is_zero, is_blurred) ? 1e-12 : 0;
    const auto may_happen = [&](const Expr& event) {
      return !event.is(0) && expectation(engine, event).value > least;
    };
    if (!may_happen(is_zero)) continue;
    if (pole.op() == Op::Div &&
        may_happen(both(both(is_zero, zero_event(pole.arg(0))), undefined_when(replaced(q, pole, kNaN)))))
      return kNaN;
    const Expr there = replaced(q, divisor, 0.0);
    // The algebra that solves a comparison cannot divide by 0.
    const Expr nearly = pole.op() == Op::Log ? there : replaced(q, divisor, 1e-300);
    for (const double sign : {1.0, -1.0}) {
      // A NaN fails every comparison, so it counts for both signs.
      const Expr is_infinite =
          there.is_constant() ? (sign * there.value() < kInf ? 0.0 : 1.0) : less(1e100, sign * nearly);
      if (may_happen(both(is_zero, is_infinite))) total = total.value_or(0) + sign * kInf;
    }
  }
  return total;
}

}  // namespace bayes
