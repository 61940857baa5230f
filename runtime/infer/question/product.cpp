#include "runtime/infer/question/product.h"

#include <utility>

#include "stdlib/expr/node.h"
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
    add_factors(both(negation(x.arg(0).arg(0)), negation(x.arg(0).arg(1))), product);
  } else if (x.bounds().boolean() && op != Op::Variable && op != Op::Constant) {
    for (const Expr& condition : conjuncts(x)) {
      product.conditions.push_back(condition);
    }
  } else {
    product.factors.push_back(x);
  }
}

/// A formula with each operand of a max or a min in its place, where that is the first to attain it.
std::vector<Expr> extreme_pieces(const Expr& formula, const Expr& extreme) {
  std::vector<Expr> operands;
  visit(extreme, [&](const Expr& node) {
    if (node.op() != extreme.op()) operands.push_back(node);
    return node.op() == extreme.op();
  });
  std::vector<Expr> pieces;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    Expr wins = 1.0;
    for (std::size_t j = 0; j < operands.size(); ++j) {
      const auto [low, high] =
          extreme.op() == Op::Max ? std::pair(operands[j], operands[i]) : std::pair(operands[i], operands[j]);
      if (j != i) wins = both(wins, j < i ? less(low, high) : less_equal(low, high));
    }
    pieces.push_back(weigh(wins, replaced(formula, extreme, operands[i])));
  }
  return pieces;
}

bool is_piecewise(const Expr& x) {
  const Op op = x.op();
  if (op == Op::Max || op == Op::Min || op == Op::Abs || op == Op::Select) return true;
  const bool is_linear = op == Op::Add || op == Op::Sub || op == Op::Neg || op == Op::Mul;
  return is_linear && x.depth() < 40 && std::any_of(x.args().begin(), x.args().end(), is_piecewise);
}

std::vector<Expr> pieces_of(const Expr& x, bool splits_sums) {
  const auto one_or_other = [](const Expr& a, const Expr& b) {
    return std::vector{both(a, a), both(negation(a), b)};
  };
  const Op op = x.op();
  const auto is_extreme = [](const Expr& y) { return y.op() == Op::Max || y.op() == Op::Min; };
  if (is_extreme(x)) return extreme_pieces(x, x);
  if (op == Op::Square && !x.arg(0).args().empty()) {
    const auto found = std::ranges::find_if(x.arg(0).args(), is_extreme);
    if (found != x.arg(0).args().end() && found->size() == 1) return extreme_pieces(x, *found);
  }
  if (op == Op::Abs) return {weigh(less(0.0, x.arg(0)), x.arg(0)), weigh(less(x.arg(0), 0.0), -x.arg(0))};
  if (op == Op::Select) return {select(x.arg(0), x.arg(1), 0.0), select(negation(x.arg(0)), x.arg(2), 0.0)};
  if (op == Op::Or) return one_or_other(x.arg(0), x.arg(1));
  if (op == Op::Not && x.arg(0).op() == Op::And)
    return one_or_other(negation(x.arg(0).arg(0)), negation(x.arg(0).arg(1)));
  if ((op == Op::Add || op == Op::Sub) && (splits_sums || is_piecewise(x)))
    return {x.arg(0), op == Op::Add ? x.arg(1) : -x.arg(1)};
  if (op != Op::Less && op != Op::LessEqual) return {};
  const Expr& low = x.arg(0);
  const Expr& high = x.arg(1);
  const auto compared = [&](const Expr& a, const Expr& b) { return with_args(x, {a, b}); };
  if (high.op() == Op::Max) return one_or_other(compared(low, high.arg(1)), compared(low, high.arg(0)));
  if (low.op() == Op::Min) return one_or_other(compared(low.arg(1), high), compared(low.arg(0), high));
  if (high.op() == Op::Abs) return one_or_other(compared(low, high.arg(0)), compared(high.arg(0), -low));
  return {};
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
    const bool has_corner = x.op() == Op::Max || x.op() == Op::Min || x.op() == Op::Abs;
    if (has_corner && !(innermost && innermost->depth() <= x.depth())) innermost = x;
    return x.op() != Op::Sum && x.op() != Op::Call;
  });
  if (!innermost) return {};
  if (innermost->op() != Op::Abs) return extreme_pieces(formula, *innermost);
  const Expr& x = innermost->arg(0);
  return {weigh(less(0.0, x), replaced(formula, *innermost, x)),
          weigh(less_equal(x, 0.0), replaced(formula, *innermost, -x))};
}

bool has_pole(const Expr& x) {
  return x.op() == Op::Div && x.arg(1).bounds().lower < 0 && x.arg(1).bounds().upper > 0 &&
         kinks_of(x.arg(1)).empty();
}

std::vector<Expr> sides_of_pole(const Expr& formula) {
  Product rest(formula);
  for (Expr& condition : rest.conditions) {
    for (std::size_t j = 0; j < 2 && (condition.op() == Op::Less || condition.op() == Op::LessEqual); ++j) {
      if (!has_pole(condition.arg(j))) continue;
      const Expr whole = std::exchange(condition, 1.0);
      const Expr& divisor = whole.arg(j).arg(1);
      std::array sides = {whole.arg(j).arg(0), whole.arg(1 - j) * divisor};
      const Expr if_positive = with_args(whole, {sides[j], sides[1 - j]});
      const Expr if_negative = with_args(whole, {sides[1 - j], sides[j]});
      return {weigh(both(less(0.0, divisor), if_positive), rest.formula()),
              weigh(both(less(divisor, 0.0), if_negative), rest.formula())};
    }
  }
  return {};
}

}  // namespace bayes
