// Taking a condition apart into plain comparisons.

#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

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
    if (low.op() == Op::Max || high.op() == Op::Min) {
      for (const std::size_t j : {0, 1}) low.op() == Op::Max ? add(low.arg(j), high) : add(low, high.arg(j));
      return;
    }
    if (low.op() == Op::Abs) {
      add(low.arg(0), high);
      return add(-high, low.arg(0));
    }
  }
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
