// Taking a condition apart into plain comparisons.

#include "stdlib/expr/combination.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/expr/zeros.h"

namespace bayes {
namespace {

using Term = Combination::Term;

/// The left of a comparison less its right.
Combination difference_of(const Expr& comparison) {
  Combination difference;
  difference.add(comparison.arg(0));
  difference.add(comparison.arg(1), {-1});
  return difference;
}

/// Comparing two regrets, top - a < top - b, does not involve the top.
Expr without_common_terms(const Expr& comparison, const Combination& difference) {
  std::array<Expr, 2> sides = {difference.constant, 0.0};
  for (const auto& [atom, coefficient] : difference.terms) {
    Expr& side = sides[coefficient.value > 0 ? 0 : 1];
    if (coefficient.value != 0) side = side + std::abs(coefficient.value) * atom;
  }
  return with_args(comparison, sides);
}

/// Whether it may rest at a value that rounding could move across a limit.
bool may_tie(const Expr& x) {
  const auto is_plateau = [](const Expr& arg) { return arg.is_constant() && !arg.is(0); };
  return any_node(x, [&](const Expr& node) {
    return (is_extreme(node) && std::ranges::any_of(node.args(), is_plateau)) ||
           (!node.is_constant() && (node.bounds().integer || node.bounds().has_atoms));
  });
}

/// Two values of one monotone function compare as its arguments do, and those have lost no digits to it.
std::optional<Expr> without_shared_function(const Expr& comparison) {
  const Expr& a = comparison.arg(0);
  const Expr& b = comparison.arg(1);
  const Op op = a.op();
  if (op != b.op() || a.args().empty()) return std::nullopt;
  const auto compared = [&](std::size_t j, bool rises) {
    return rises ? with_args(comparison, {a.arg(j), b.arg(j)}) : with_args(comparison, {b.arg(j), a.arg(j)});
  };
  const auto shares = [&](std::size_t j) {
    return a.arg(j).op() == Op::Constant && same(a.arg(j), b.arg(j));
  };
  const auto has_positive_bases = [&] {
    return a.arg(0).bounds().lower >= 0 && b.arg(0).bounds().lower >= 0;
  };
  if (op == Op::Exp || op == Op::Expm1 || op == Op::Logistic || op == Op::Neg)
    return compared(0, op != Op::Neg);
  if (op == Op::Call && a.function() == b.function() && a.args().size() == 1) {
    const auto inverse = a.function()->inverse(kNaN);
    if (inverse) return compared(0, inverse->increasing.is(1));
  }
  if (op == Op::Sub && shares(0)) return compared(1, false);
  if (op == Op::Mul && shares(0) && std::isnormal(a.arg(0).value())) return compared(1, a.arg(0).value() > 0);
  if (op == Op::Square && has_positive_bases()) return compared(0, true);
  if (op == Op::Pow && shares(1) && a.arg(1).value() > 0 && has_positive_bases()) return compared(0, true);
  return std::nullopt;
}

/// A max or a min, or one over a positive divisor.
bool is_extreme_on_top(const Expr& x) {
  return is_extreme(x) || (x.op() == Op::Div && is_extreme(x.arg(0)) && x.arg(1).bounds().positive());
}

/// A lift over the best of the others, multiplied through by that.
std::optional<Expr> without_extreme_divisor(const Expr& comparison, const Combination& difference) {
  if (difference.terms.size() != 1) return std::nullopt;
  const auto& [lift, coefficient] = difference.terms[0];
  if (lift.op() != Op::Div || !is_extreme(lift.arg(1)) || !lift.arg(1).bounds().positive() || may_tie(lift))
    return std::nullopt;
  const Expr limit = -difference.constant / coefficient.value * lift.arg(1);
  return coefficient.value > 0 ? with_args(comparison, {lift.arg(0), limit})
                               : with_args(comparison, {limit, lift.arg(0)});
}

/// Puts a lone max or min on a side of its own, where it can be taken apart.
Expr with_extreme_alone(const Expr& comparison, const Combination& difference) {
  const auto& terms = difference.terms;
  const auto lone = std::ranges::find_if(terms, is_extreme_on_top, &Term::atom);
  if (std::ranges::count_if(terms, is_extreme_on_top, &Term::atom) != 1 ||
      std::ranges::any_of(comparison.args(), is_extreme) || std::ranges::any_of(terms, may_tie, &Term::atom))
    return comparison;
  const double unit = -lone->coefficient.value;
  Expr extreme = lone->atom;
  Expr rest = difference.constant / unit;
  for (const auto& [atom, coefficient] : terms) {
    if (!same(atom, extreme)) rest = rest + coefficient.value / unit * atom;
  }
  if (extreme.op() == Op::Div) std::tie(extreme, rest) = std::pair(extreme.arg(0), rest * extreme.arg(1));
  return unit < 0 ? with_args(comparison, {extreme, rest}) : with_args(comparison, {rest, extreme});
}

/// a - b < 0 and a / b < 1 as a < b.
std::optional<Expr> as_plain_order(const Expr& comparison, const Combination& difference) {
  const auto& terms = difference.terms;
  if (terms.empty() || terms.size() > 2) return std::nullopt;
  const auto& [first, coefficient] = terms.front();
  const bool is_gap =
      terms.size() == 2 && difference.constant.is(0) && terms[1].coefficient.value == -coefficient.value;
  const bool is_ratio = terms.size() == 1 && first.op() == Op::Div && first.arg(1).bounds().positive() &&
                        difference.constant.is(-coefficient.value);
  if (!is_gap && !is_ratio) return std::nullopt;
  const Expr& a = is_gap ? first : first.arg(0);
  const Expr& b = is_gap ? terms[1].atom : first.arg(1);
  return coefficient.value > 0 ? with_args(comparison, {a, b}) : with_args(comparison, {b, a});
}

Expr rearranged(const Expr& condition) {
  const Op op = condition.op();
  if (condition.size() > 1 || (op != Op::Less && op != Op::LessEqual && op != Op::Equal)) return condition;
  const Combination difference = difference_of(condition);
  if (difference.has_merged) return op == Op::Equal ? condition : without_common_terms(condition, difference);
  if (const auto order = op == Op::Equal ? std::nullopt : as_plain_order(condition, difference);
      order && order->op() == op && without_shared_function(*order))
    return *order;
  if (const auto plain = without_extreme_divisor(condition, difference)) return *plain;
  return with_extreme_alone(condition, difference);
}

/// A square against a positive constant, as the size of what is squared against the root.
std::optional<Expr> without_square(const Expr& comparison) {
  for (const std::size_t j : {0, 1}) {
    const Expr& x = comparison.arg(j);
    const Expr& limit = comparison.arg(1 - j);
    if (x.op() != Op::Square || limit.op() != Op::Constant || !(limit.value() > 0) || !is_diffuse(x))
      continue;
    const std::array sides = {abs(x.arg(0)), sqrt(limit)};
    return with_args(comparison, {sides[j], sides[1 - j]});
  }
  return std::nullopt;
}

/// Where a floor or a rounding begins to give the whole number.
Expr start_of_step(const Expr& step, const Expr& whole) {
  return whole - (step.op() == Op::Round ? 0.5 : 0.0);
}

Expr is_on_step(const Expr& step, const Expr& whole) {
  const Expr& x = step.arg(0);
  const Expr start = start_of_step(step, whole);
  if (step.op() == Op::Floor || !whole.is_constant()) return both(less_equal(start, x), less(x, start + 1.0));
  // Halves round to the even number.
  const auto order = std::fmod(whole.value(), 2) == 0 ? less_equal : less;
  return both(order(start, x), order(x, start + 1.0));
}

/// Where a floor or a rounding that the formula is affine in gives it the value.
std::optional<Expr> as_range(const Expr& formula, const Expr& value) {
  std::optional<Expr> step;
  visit(formula, [&](const Expr& x) {
    if (!step && (x.op() == Op::Floor || x.op() == Op::Round)) step = x;
    return !step && x.size() == 1;
  });
  if (!step || step->size() > 1 || !replaced(formula, *step, 0.5).is_constant()) return std::nullopt;
  const VarId id = step->node().lowest;
  const auto line = affine_in(replaced(formula, *step, Expr::variable(id, Bounds::open(-kInf, kInf))), id);
  if (!line || !line->slope.is_constant() || line->slope.is(0)) return std::nullopt;
  const double whole = std::round(((value - line->offset) / line->slope).value());
  if (!(std::abs(whole) < 1e15)) return std::nullopt;
  return equal(replaced(formula, *step, whole), value).is(1) ? is_on_step(*step, whole) : 0.0;
}

/// A comparison of a floor with a whole number, as one of what is under the floor.
std::optional<Expr> under_floor(const Expr& comparison) {
  const Op op = comparison.op();
  if (op < Op::Less || op > Op::Equal || comparison.size() > 1) return std::nullopt;
  for (const std::size_t j : {0, 1}) {
    const Expr& step = comparison.arg(j);
    const Expr& limit = comparison.arg(1 - j);
    // Between two whole numbers, a limit acts as the one that it lets through or keeps out.
    const bool rounds_up = (op == Op::Less) == (j == 0);
    const Expr whole = !limit.is_constant() || op == Op::Equal ? limit
                       : rounds_up                             ? -floor(-limit)
                                                               : floor(limit);
    const bool is_step = step.op() == Op::Floor || (step.op() == Op::Round && is_diffuse(step.arg(0)));
    if (!is_step || !whole.bounds().integer || (whole.is_constant() && !(std::abs(whole.value()) < 1e15)))
      continue;
    if (op == Op::Equal) return is_on_step(step, whole);
    const Expr edge = start_of_step(step, whole) + (rounds_up ? 0.0 : 1.0);
    return j == 0 ? less(step.arg(0), edge) : less_equal(edge, step.arg(0));
  }
  return std::nullopt;
}

/// Of a formula that rests at some values, with a constant. No search could be sure to find so narrow a
/// range.
std::optional<Expr> without_equality(const Expr& condition) {
  if (condition.op() != Op::Equal || condition.size() > 1) return std::nullopt;
  const bool is_value_first = condition.arg(0).is_constant();
  const Expr& formula = condition.arg(is_value_first ? 1 : 0);
  const Expr& value = condition.arg(is_value_first ? 0 : 1);
  if (!value.is_constant() || formula.op() == Op::Variable) return std::nullopt;
  if (is_order(formula) && value.bounds().boolean()) return value.is(1) ? formula : negation(formula);
  const bool is_shifted_count =
      formula.op() == Op::Add && formula.arg(0).is_constant() && formula.bounds().integer;
  if (is_shifted_count && value.bounds().integer) return equal(formula.arg(1), value - formula.arg(0));
  if (is_extreme(formula) && value.is(formula.bounds().upper) && formula.bounds().integer)
    return less_equal(value, formula);
  if (is_extreme(formula) && value.is(formula.bounds().lower) && formula.bounds().integer)
    return less_equal(formula, value);
  for (std::size_t j = 0; j < 2 && is_extreme(formula); ++j) {
    const Expr& limit = formula.arg(j);
    if ((formula.op() == Op::Min ? less(value, limit) : less(limit, value)).is(1))
      return equal(formula.arg(1 - j), value);
  }
  return as_range(formula, value);
}

/// As max(p) < min(p) + 0.1 does. One extreme at a time leaves products of tails, but all the pairs do not.
bool limits_a_range(const Expr& low, const Expr& high) {
  const auto extreme_in = [](const Expr& side, Op op) {
    return any_node(side, [op](const Expr& x) { return x.op() == op; });
  };
  return extreme_in(low, Op::Max) && extreme_in(high, Op::Min) && variables_of(low).size() > 2 &&
         variables_of(low) == variables_of(high);
}

void add_conjuncts(const Expr& condition, std::vector<Expr>& found) {
  const Op op = condition.op();
  const auto add = [&](const Expr& a, const Expr& b) { add_conjuncts(with_args(condition, {a, b}), found); };
  if (condition.is(1)) return;
  if (op == Op::And) {
    for (const Expr& arg : condition.args()) add_conjuncts(arg, found);
    return;
  }
  if (const auto plain =
          is_order(condition) || op == Op::Equal ? without_shared_function(condition) : std::nullopt)
    return add_conjuncts(*plain, found);
  if (is_order(condition)) {
    const Expr& low = condition.arg(0);
    const Expr& high = condition.arg(1);
    if (op == Op::LessEqual && same(low, high)) return;
    if ((low.op() == Op::Max || high.op() == Op::Min) && !limits_a_range(low, high)) {
      for (const std::size_t j : {0, 1}) low.op() == Op::Max ? add(low.arg(j), high) : add(low, high.arg(j));
      return;
    }
    if (const auto plain = without_square(condition)) return add_conjuncts(*plain, found);
    if (low.op() == Op::Abs) {
      add(low.arg(0), high);
      return add(-high, low.arg(0));
    }
  }
  if (const auto plain = under_floor(condition)) return add_conjuncts(*plain, found);
  if (const auto plain = without_equality(condition)) return add_conjuncts(*plain, found);
  // `x == max(x, y, ...)` says that x is no less than the others.
  for (std::size_t j = 0; op == Op::Equal && j < 2; ++j) {
    const Expr& x = condition.arg(j);
    const Expr& extreme = condition.arg(1 - j);
    if (is_extreme(extreme) && has_operand(extreme, x))
      return add_conjuncts(extreme.op() == Op::Max ? less_equal(extreme, x) : less_equal(x, extreme), found);
  }
  const Expr plain = rearranged(condition);
  if (!same(plain, condition)) return add_conjuncts(plain, found);
  found.push_back(condition);
}

}  // namespace

std::vector<Expr> conjuncts(const Expr& condition) {
  std::vector<Expr> found;
  add_conjuncts(condition, found);
  return found;
}

}  // namespace bayes
