#include "stdlib/expr/product.h"

#include <utility>

#include "stdlib/expr/node.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

void add_factors(const Expr& x, Product& product) {
  const Op op = x.op();
  if (op == Op::Mul || op == Op::Weigh) {
    add_factors(x.arg(0), product);
    add_factors(x.arg(1), product);
  } else if (op == Op::Neg) {
    product.factors.emplace_back(-1.0);
    add_factors(x.arg(0), product);
  } else if (op == Op::Select && x.arg(2).is(0)) {
    add_factors(x.arg(0).bounds().boolean() ? x.arg(0) : negation(equal(x.arg(0), 0.0)), product);
    add_factors(x.arg(1), product);
  } else if (op == Op::Not && x.arg(0).op() == Op::Or) {
    for (const Expr& arg : x.arg(0).args()) {
      const Expr fails = negation(arg);
      // A bare variable would count as a factor, and tails are taken only of conditions.
      if (fails.op() == Op::Variable)
        product.conditions.push_back(fails);
      else
        add_factors(fails, product);
    }
  } else if (x.bounds().boolean() && op != Op::Variable && op != Op::Constant) {
    for (const Expr& condition : conjuncts(x)) {
      product.conditions.push_back(condition);
    }
  } else {
    product.factors.push_back(x);
  }
}

/// A formula with each side of a corner in its place. That of a max or a min is the first operand to attain
/// it.
std::vector<Expr> sides_of(const Expr& corner, const Expr& formula) {
  if (corner.op() == Op::Select) {
    const Expr holds = negation(negation(corner.arg(0)));
    return {weigh(holds, replaced(formula, corner, corner.arg(1))),
            weigh(negation(holds), replaced(formula, corner, corner.arg(2)))};
  }
  if (corner.bounds().boolean() && !is_corner(corner))
    return {weigh(corner, replaced(formula, corner, 1.0)),
            weigh(negation(corner), replaced(formula, corner, 0.0))};
  if (corner.op() == Op::Abs) {
    const Expr& x = corner.arg(0);
    return {weigh(less(0.0, x), replaced(formula, corner, x)),
            weigh(less_equal(x, 0.0), replaced(formula, corner, -x))};
  }
  std::vector<Expr> operands;
  visit(corner, [&](const Expr& node) {
    if (node.op() != corner.op()) operands.push_back(node);
    return node.op() == corner.op();
  });
  std::vector<Expr> pieces;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    Expr wins = 1.0;
    for (std::size_t j = 0; j < operands.size(); ++j) {
      const auto [low, high] =
          corner.op() == Op::Max ? std::pair(operands[j], operands[i]) : std::pair(operands[i], operands[j]);
      if (j != i) wins = both(wins, j < i ? less(low, high) : less_equal(low, high));
    }
    pieces.push_back(weigh(wins, replaced(formula, corner, operands[i])));
  }
  return pieces;
}

/// The first corner or `if` that the formula is linear in.
const Expr* fork_in(const Expr& x) {
  const Op op = x.op();
  if (is_corner(x) || op == Op::Select) return &x;
  if ((op != Op::Add && op != Op::Sub && op != Op::Neg && op != Op::Mul) || x.depth() >= 40) return nullptr;
  const Expr* first = fork_in(x.arg(0));
  return first != nullptr || op == Op::Neg ? first : fork_in(x.arg(1));
}

/// Of a square or a comparison, at a fork in one of its operands.
std::vector<Expr> sides_of_operand(const Expr& x) {
  for (const Expr& arg : x.args()) {
    const Expr* fork = fork_in(arg);
    if (fork != nullptr && (fork->op() != Op::Select || same(*fork, arg))) return sides_of(*fork, x);
    // A tally of comparisons, such as a rank.
    const std::vector<Expr> terms = terms_of(arg);
    const auto is_tallied = [](const Expr& term) { return term.node().highest < 0 || term.bounds().integer; };
    const auto first = std::ranges::find_if(terms, is_order);
    if (first != terms.end() && std::ranges::all_of(terms, is_tallied)) return sides_of(*first, x);
  }
  return {};
}

std::vector<Expr> pieces_of(const Expr& x, bool splits_sums) {
  const auto one_or_other = [](const Expr& a, const Expr& b) {
    return std::vector{both(a, a), both(negation(a), b)};
  };
  const Op op = x.op();
  if (is_corner(x)) return sides_of(x, x);
  if (op == Op::Select) return {select(x.arg(0), x.arg(1), 0.0), select(negation(x.arg(0)), x.arg(2), 0.0)};
  if (op == Op::Or) return one_or_other(x.arg(0), x.arg(1));
  if (op == Op::Not && x.arg(0).op() == Op::And)
    return one_or_other(negation(x.arg(0).arg(0)), negation(x.arg(0).arg(1)));
  if ((op == Op::Add || op == Op::Sub) && (splits_sums || fork_in(x) != nullptr))
    return {x.arg(0), op == Op::Add ? x.arg(1) : -x.arg(1)};
  if (op == Op::Square || op == Op::Equal) return sides_of_operand(x);
  if (!is_order(x)) return {};
  const Expr& low = x.arg(0);
  const Expr& high = x.arg(1);
  const auto compared = [&](const Expr& a, const Expr& b) { return with_args(x, {a, b}); };
  if (high.op() == Op::Max) return one_or_other(compared(low, high.arg(1)), compared(low, high.arg(0)));
  if (low.op() == Op::Min) return one_or_other(compared(low.arg(1), high), compared(low.arg(0), high));
  if (high.op() == Op::Abs) return one_or_other(compared(low, high.arg(0)), compared(high.arg(0), -low));
  return sides_of_operand(x);
}

}  // namespace

Product::Product(const Expr& formula) { add_factors(formula, *this); }

Expr Product::formula() const {
  Expr holds = 1.0;
  Expr value = 1.0;
  for (const Expr& condition : conditions) holds = both(holds, condition);
  for (const Expr& factor : factors) value = value * factor;
  return value.is(1) ? holds : weigh(holds, value);
}

std::vector<Expr> Product::pieces(bool splits_sums) const {
  for (const auto list : {&Product::factors, &Product::conditions}) {
    for (std::size_t i = 0; i < (this->*list).size(); ++i) {
      std::vector<Expr> found = pieces_of((this->*list)[i], splits_sums);
      Product rest = *this;
      (rest.*list)[i] = 1.0;
      for (Expr& piece : found) piece = weigh(rest.formula(), piece);
      if (!found.empty()) return found;
    }
  }
  return {};
}

std::vector<Expr> sides_of_corner(const Expr& formula) {
  std::optional<Expr> innermost;
  visit(formula, [&](const Expr& x) {
    // The links of a chain, as in max(a, b, c), make one corner.
    const auto is_chained = [&] {
      return any_node(*innermost, [&](const Expr& y) {
        return y.op() == x.op() &&
               std::ranges::any_of(y.args(), [&](const Expr& arg) { return same(arg, x); });
      });
    };
    if (is_corner(x) && (!innermost || (x.depth() < innermost->depth() && !is_chained()))) innermost = x;
    return x.op() != Op::Sum && x.op() != Op::Call;
  });
  return innermost ? sides_of(*innermost, formula) : std::vector<Expr>{};
}

std::vector<Expr> sides_of_switch(const Expr& formula) {
  std::optional<Expr> choice;
  visit(formula, [&](const Expr& x) {
    if (!choice && x.op() == Op::Select && x.size() == 1 && !has_continuous_variable(x.arg(0))) choice = x;
    return !choice && x.size() == 1 && x.op() != Op::Call;
  });
  return choice ? sides_of(*choice, formula) : std::vector<Expr>{};
}

bool has_pole(const Expr& x) {
  return x.op() == Op::Div && x.arg(1).bounds().lower < 0 && x.arg(1).bounds().upper > 0 &&
         kinks_of(x.arg(1)).empty();
}

std::vector<Expr> sides_of_pole(const Expr& formula) {
  Product rest(formula);
  for (Expr& condition : rest.conditions) {
    for (std::size_t j = 0; j < 2 && is_order(condition); ++j) {
      if (!has_pole(condition.arg(j))) continue;
      const Expr whole = std::exchange(condition, 1.0);
      const Expr& divisor = whole.arg(j).arg(1);
      std::array sides = {whole.arg(j).arg(0), whole.arg(1 - j) * divisor};
      const Expr if_positive = with_args(whole, {sides[j], sides[1 - j]});
      const Expr if_negative = with_args(whole, {sides[1 - j], sides[j]});
      const std::array signs = {less(0.0, divisor), less(divisor, 0.0)};
      const auto side = [&](std::size_t k, const Expr& comparison) {
        const auto rules_out = [&](const Expr& other) { return same(other, signs[1 - k]); };
        return std::ranges::any_of(rest.conditions, rules_out)
                   ? 0.0
                   : weigh(both(signs[k], comparison), rest.formula());
      };
      return {side(0, if_positive), side(1, if_negative)};
    }
  }
  return {};
}

}  // namespace bayes
