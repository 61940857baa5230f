#include "stdlib/expr/spelling.h"

#include "stdlib/expr/combination.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/zeros.h"

namespace bayes {
namespace {

/// A constant times the exponential of a random formula.
struct Exponential {
  Expr factor;
  Expr exponent;
};

std::optional<Exponential> as_exponential(const Expr& x) {
  if (x.op() == Op::Exp) return Exponential{1.0, x.arg(0)};
  if (x.op() != Op::Mul || !x.arg(0).is_constant() || x.arg(1).op() != Op::Exp) return std::nullopt;
  return Exponential{x.arg(0), x.arg(1).arg(0)};
}

std::optional<Expr> with_exponents_joined(const Expr& a, const Expr& b, bool divides) {
  const auto first = as_exponential(a);
  const auto second = first ? as_exponential(b) : std::nullopt;
  if (!first || !second) return std::nullopt;
  const Expr written = divides ? first->exponent - second->exponent : first->exponent + second->exponent;
  Combination terms;
  terms.add(written);
  const Expr exponent =
      terms.has_merged && written.size() == 1 && written.bounds().finite() ? terms.formula() : written;
  return (divides ? first->factor / second->factor : first->factor * second->factor) * exp(exponent);
}

/// Divides each operand of a chain of `max` or `min`, or of a difference.
Expr each_over(const Expr& x, Op op, const Expr& divisor) {
  if (x.op() != op) return x / divisor;
  return with_args(x, {each_over(x.arg(0), op, divisor), each_over(x.arg(1), op, divisor)});
}

bool has_operand(const Expr& chain, const Expr& operand) {
  bool found = false;
  visit(chain, [&](const Expr& x) {
    found = found || same(x, operand);
    return x.op() == chain.op();
  });
  return found;
}

}  // namespace

Expr written_product(const Expr& a, const Expr& b) {
  const auto joined = with_exponents_joined(a, b, false);
  return joined ? *joined : a * b;
}

Expr written_quotient(const Expr& a, const Expr& b) {
  if (const auto joined = with_exponents_joined(a, b, true)) return *joined;
  const bool cancels = (a.op() == Op::Sub || is_extreme(a)) && a.size() == 1 && b.bounds().positive() &&
                       b.bounds().finite() && !b.is_constant() && has_operand(a, b) && is_diffuse(b);
  return cancels ? each_over(a, a.op(), b) : a / b;
}

}  // namespace bayes
