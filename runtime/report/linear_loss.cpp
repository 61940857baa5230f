#include "runtime/report/linear_loss.h"

#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

bool is_curved(const Expr& x) {
  const auto is_flat = [](const Expr& arg) { return arg.is_constant() || arg.bounds().boolean(); };
  switch (x.op()) {
    // clang-format off
    case Op::Constant: case Op::Variable: case Op::Neg: case Op::Abs: case Op::Add: case Op::Sub: case Op::Min:
    case Op::Max: case Op::Less: case Op::LessEqual: case Op::Select: return false;
    // clang-format on
    case Op::Mul: return std::ranges::none_of(x.args(), is_flat);
    default: return true;
  }
}

bool is_multiple_of_error(const Expr& x, const Loss& loss) {
  const auto by_truth = affine_in(x, loss.truth);
  const auto by_action = by_truth ? affine_in(by_truth->offset, loss.action) : std::nullopt;
  return by_action && by_action->offset.is(0) && (by_truth->slope + by_action->slope).is(0);
}

}  // namespace

std::optional<double> critical_share(const Loss& loss) {
  const Expr& formula = loss.formula;
  if (variables_of(formula).size() != 2 || any_node(formula, is_curved) ||
      !std::ranges::all_of(kinks_of(formula), [&](const Expr& x) { return is_multiple_of_error(x, loss); }))
    return std::nullopt;
  const auto at = [&](double truth, double action) {
    // The truth goes first, since its bounds would otherwise settle a corner.
    return substitute(substitute(formula, loss.truth, truth), loss.action, action).value();
  };
  // The loss is a plane on each side of the line of no error, and three points fix a plane.
  const double too_low = at(1, 0);
  const double too_high = at(0, 1);
  const bool is_linear =
      at(2, 0) == 2 * too_low && at(2, 1) == too_low && at(0, 2) == 2 * too_high && at(1, 2) == too_high;
  return is_linear && too_low > 0 && too_high > 0 ? std::optional(too_low / (too_low + too_high))
                                                  : std::nullopt;
}

}  // namespace bayes
