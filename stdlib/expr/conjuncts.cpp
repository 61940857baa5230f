// Taking a condition apart into plain comparisons.

#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/expr/zeros.h"

namespace bayes {
namespace {

constexpr std::size_t kMostTerms = 64;

struct Term {
  Expr atom;
  double coefficient = 0;
};

/// The left of a comparison less its right.
struct Difference {
  explicit Difference(const Expr& comparison) {
    add(comparison.arg(0), 1);
    add(comparison.arg(1), -1);
  }

  void add(const Expr& x, double coefficient) {
    const Op op = x.op();
    if (op == Op::Constant) {
      constant = constant + coefficient * x;
    } else if ((op == Op::Add || op == Op::Sub) && terms.size() < kMostTerms) {
      add(x.arg(0), coefficient);
      add(x.arg(1), op == Op::Add ? coefficient : -coefficient);
    } else if (op == Op::Neg || (op == Op::Mul && x.arg(0).op() == Op::Constant)) {
      add(x.args().back(), coefficient * (op == Op::Neg ? -1 : x.arg(0).value()));
    } else {
      const auto found = std::ranges::find_if(terms, [&](const Term& term) { return same(term.atom, x); });
      has_merged = has_merged || found != terms.end();
      (found == terms.end() ? terms.emplace_back(Term{x}) : *found).coefficient += coefficient;
    }
  }

  std::vector<Term> terms;
  Expr constant = 0.0;
  bool has_merged = false;
};

/// Comparing two regrets, top - a < top - b, does not involve the top.
Expr without_common_terms(const Expr& comparison, const Difference& difference) {
  std::array<Expr, 2> sides = {difference.constant, 0.0};
  for (const auto& [atom, coefficient] : difference.terms) {
    Expr& side = sides[coefficient > 0 ? 0 : 1];
    if (coefficient != 0) side = side + std::abs(coefficient) * atom;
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

/// Puts a lone max or min on a side of its own, where it can be taken apart.
Expr with_extreme_alone(const Expr& comparison, const Difference& difference) {
  const auto& terms = difference.terms;
  const auto lone = std::ranges::find_if(terms, is_extreme, &Term::atom);
  if (std::ranges::count_if(terms, is_extreme, &Term::atom) != 1 ||
      std::ranges::any_of(comparison.args(), is_extreme) || std::ranges::any_of(terms, may_tie, &Term::atom))
    return comparison;
  Expr rest = difference.constant / -lone->coefficient;
  for (const auto& [atom, coefficient] : terms) {
    if (!same(atom, lone->atom)) rest = rest + coefficient / -lone->coefficient * atom;
  }
  return lone->coefficient > 0 ? with_args(comparison, {lone->atom, rest})
                               : with_args(comparison, {rest, lone->atom});
}

Expr rearranged(const Expr& condition) {
  const Op op = condition.op();
  if (condition.size() > 1 || (op != Op::Less && op != Op::LessEqual && op != Op::Equal)) return condition;
  const Difference difference(condition);
  if (difference.has_merged) return op == Op::Equal ? condition : without_common_terms(condition, difference);
  return with_extreme_alone(condition, difference);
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
    const Expr& whole = comparison.arg(1 - j);
    const bool is_step = step.op() == Op::Floor || (step.op() == Op::Round && is_diffuse(step.arg(0)));
    if (!is_step || !whole.bounds().integer || (whole.is_constant() && !(std::abs(whole.value()) < 1e15)))
      continue;
    if (op == Op::Equal) return is_on_step(step, whole);
    const Expr edge = start_of_step(step, whole) + ((op == Op::Less) == (j == 0) ? 0.0 : 1.0);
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
  const bool is_order = formula.op() == Op::Less || formula.op() == Op::LessEqual;
  if (is_order && value.bounds().boolean()) return value.is(1) ? formula : negation(formula);
  const bool is_shifted_count =
      formula.op() == Op::Add && formula.arg(0).is_constant() && formula.bounds().integer;
  if (is_shifted_count && value.bounds().integer) return equal(formula.arg(1), value - formula.arg(0));
  if (formula.op() == Op::Min && value.is(formula.bounds().upper) && formula.bounds().integer)
    return less_equal(value, formula);
  if (formula.op() == Op::Max && value.is(formula.bounds().lower) && formula.bounds().integer)
    return less_equal(formula, value);
  for (std::size_t j = 0; j < 2 && is_extreme(formula); ++j) {
    const Expr& limit = formula.arg(j);
    if ((formula.op() == Op::Min ? less(value, limit) : less(limit, value)).is(1))
      return equal(formula.arg(1 - j), value);
  }
  return as_range(formula, value);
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
  if (op == Op::Sub && shares(0)) return compared(1, false);
  if (op == Op::Mul && shares(0) && std::isnormal(a.arg(0).value())) return compared(1, a.arg(0).value() > 0);
  if (op == Op::Square && has_positive_bases()) return compared(0, true);
  if (op == Op::Pow && shares(1) && a.arg(1).value() > 0 && has_positive_bases()) return compared(0, true);
  return std::nullopt;
}

void add_conjuncts(const Expr& condition, std::vector<Expr>& found) {
  const Op op = condition.op();
  const auto add = [&](const Expr& a, const Expr& b) { add_conjuncts(with_args(condition, {a, b}), found); };
  if (condition.is(1)) return;
  if (op == Op::And) {
    for (const Expr& arg : condition.args()) add_conjuncts(arg, found);
    return;
  }
  if (op == Op::Less || op == Op::LessEqual) {
    const Expr& low = condition.arg(0);
    const Expr& high = condition.arg(1);
    if (op == Op::LessEqual && same(low, high)) return;
    if (low.op() == Op::Max || high.op() == Op::Min) {
      for (const std::size_t j : {0, 1}) low.op() == Op::Max ? add(low.arg(j), high) : add(low, high.arg(j));
      return;
    }
    if (const auto plain = without_shared_function(condition)) return add_conjuncts(*plain, found);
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
    if (!is_extreme(extreme)) continue;
    bool is_member = false;
    visit(extreme, [&](const Expr& node) {
      is_member = is_member || same(node, x);
      return node.op() == extreme.op();
    });
    if (is_member)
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
