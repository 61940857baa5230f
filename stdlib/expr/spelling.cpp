#include "stdlib/expr/spelling.h"

#include "stdlib/expr/combination.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/patterns.h"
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
  if (x.op() != op) return written_quotient(x, divisor);
  return with_args(x, {each_over(x.arg(0), op, divisor), each_over(x.arg(1), op, divisor)});
}

/// The number over each operand of a chain of `max` or `min`, which are all positive.
Expr over_each(const Expr& number, const Expr& x, Op op) {
  if (x.op() != op) return number / x;
  return (op == Op::Max ? min : max)(over_each(number, x.arg(0), op), over_each(number, x.arg(1), op));
}

/// A random truth value that is a factor or an exponent, a few operators down.
const Expr* switch_in(const Expr& x, int reach = 3) {
  if (reach == 0 || x.op() == Op::Call || x.op() == Op::Sum || x.op() == Op::Select || x.bounds().boolean())
    return nullptr;
  for (const Expr& arg : x.args()) {
    if (arg.bounds().boolean() && !arg.is_constant()) return &arg;
    if (const Expr* found = switch_in(arg, reach - 1)) return found;
  }
  return nullptr;
}

/// The variable that is left once factors cancel, as in a * (b / a).
std::optional<Expr> as_variable(const Expr& x) {
  if (x.op() == Op::Variable) return x;
  if (!x.bounds().positive()) return std::nullopt;
  Combination logarithm;
  logarithm.add(log(x));
  const Expr left = exp(logarithm.formula());
  return left.op() == Op::Variable ? std::optional(left) : std::nullopt;
}

/// An `if` in place of arithmetic on a truth value that only picks one of two variables.
Expr with_choice_shown(const Expr& x) {
  const Expr* choice = switch_in(x);
  if (choice == nullptr || x.depth() > choice->depth() + 4) return x;
  const auto side = [&](double truth) {
    return as_variable(replaced(replaced(x, *choice, truth), negation(*choice), 1 - truth));
  };
  const auto yes = side(1);
  const auto no = yes ? side(0) : std::nullopt;
  return no ? select(*choice, *yes, *no) : x;
}

/// Of a / b for a positive b, where one is an operand or a term of the other.
std::optional<Expr> with_divisor_cancelled(const Expr& a, const Expr& b) {
  if ((a.op() == Op::Sub || is_extreme(a)) && has_operand(a, b)) return each_over(a, a.op(), b);
  const auto is_positive = [](const Expr& x) { return x.bounds().positive() && x.depth() == 0; };
  if (is_extreme(b) && std::ranges::all_of(b.args(), is_positive) && has_operand(b, a))
    return over_each(a, b, b.op());
  Combination rest;
  rest.add(a);
  const auto own = std::ranges::find_if(rest.terms, [&](const auto& term) { return same(term.atom, b); });
  if (own == rest.terms.end()) return std::nullopt;
  const Expr multiple = own->coefficient;
  rest.terms.erase(own);
  const Expr others = rest.formula();
  return others.bounds().upper <= 0 ? multiple - -others / b : multiple + others / b;
}

}  // namespace

Expr written_sum(const Expr& a, const Expr& b) { return with_choice_shown(a + b); }

Expr written_exp(const Expr& x) { return with_choice_shown(exp(x)); }

Expr with_exponentials_joined(const Expr& formula) {
  return rewrite(formula, [](const Expr& x) -> std::optional<Expr> {
    if (x.op() != Op::Mul && x.op() != Op::Div) return std::nullopt;
    return with_exponents_joined(x.arg(0), x.arg(1), x.op() == Op::Div);
  });
}

Expr written_product(const Expr& a, const Expr& b) {
  const auto joined = with_exponents_joined(a, b, false);
  return with_choice_shown(joined ? *joined : a * b);
}

Expr written_quotient(const Expr& a, const Expr& b) {
  if (const auto joined = with_exponents_joined(a, b, true)) return *joined;
  if (a.size() > 1 || b.size() > 1 || a.is_constant() || b.is_constant() || same(a, b) ||
      !b.bounds().positive() || !b.bounds().finite())
    return a / b;
  const auto cancelled = with_divisor_cancelled(a, b);
  return cancelled && is_diffuse(b) ? *cancelled : a / b;
}

}  // namespace bayes
