#include "stdlib/expr/combination.h"

#include <algorithm>

namespace bayes {

void Combination::add(const Expr& x, Estimate coefficient) {
  constexpr std::size_t kMostTerms = 200;
  const Op op = x.op();
  if (op == Op::Constant) {
    constant = constant + Expr(coefficient) * x;
  } else if ((op == Op::Add || op == Op::Sub) && terms.size() < kMostTerms) {
    add(x.arg(0), coefficient);
    add(x.arg(1), op == Op::Add ? coefficient : -coefficient);
  } else if (op == Op::Neg) {
    add(x.arg(0), -coefficient);
  } else if (op == Op::Mul && x.arg(0).op() == Op::Constant) {
    add(x.arg(1), coefficient * x.arg(0).estimate());
    // A count stays under its divisor, since a rounded reciprocal would lose ties.
  } else if (op == Op::Div && x.arg(1).op() == Op::Constant && !x.arg(0).bounds().integer) {
    add(x.arg(0), coefficient / x.arg(1).estimate());
  } else if (const auto found =
                 std::ranges::find(terms, x.hash(), [](const Term& t) { return t.atom.hash(); });
             found != terms.end()) {
    found->coefficient = found->coefficient + coefficient;
    has_merged = true;
  } else {
    terms.push_back({x, coefficient});
  }
}

Expr Combination::formula() const {
  std::vector<Expr> parts;
  for (const auto& [atom, coefficient] : terms) {
    if (coefficient.value != 0) parts.push_back(Expr(coefficient) * atom);
  }
  return constant + add_all(parts);
}

}  // namespace bayes
