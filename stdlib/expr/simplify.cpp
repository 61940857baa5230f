// The elementwise constructors. Their rewrites keep digits in the tails, as in log(exp(x)) = x, and give
// equivalent spellings one form for the conjugate rules to match.

#include <array>
#include <optional>

#include "stdlib/expr/node.h"
#include "stdlib/expr/patterns.h"

namespace bayes {
namespace {

using Simpler = std::optional<Expr>;

bool non_negative(const Expr& x) { return x.bounds().lower >= 0; }

bool exactly(const Expr& x, double value) { return always(x, value) && x.node().constant.error == 0; }

bool is_exponential(const Expr& x) {
  if (x.op() == Op::Mul) return is_exponential(x.arg(0)) || is_exponential(x.arg(1));
  if (x.op() == Op::Div || x.op() == Op::Square) return is_exponential(x.arg(0));
  return x.op() == Op::Exp;
}

/// Whether x is lower + (upper - lower) * logistic(u).
bool rises_to(const Expr& x, const Expr& upper) {
  return x.op() == Op::Add && x.arg(0).op() == Op::Constant && x.arg(1).op() == Op::Mul &&
         x.arg(1).arg(1).op() == Op::Logistic && same(x.arg(1).arg(0), upper - x.arg(0));
}

/// The other operand, if the part is one of the two.
const Expr* beside(const Expr& part, const Expr& pair) {
  return same(part, pair.arg(0)) ? &pair.arg(1) : same(part, pair.arg(1)) ? &pair.arg(0) : nullptr;
}

/// Whether its logarithm could be taken apart within so many steps. A shared part counts each time.
bool has_few_paths(const Expr& x, int& steps_left) {
  if (--steps_left < 0) return false;
  const bool is_split = x.op() == Op::Add || x.op() == Op::Mul || x.op() == Op::Weigh || x.op() == Op::Div;
  return !is_split || (has_few_paths(x.arg(0), steps_left) && has_few_paths(x.arg(1), steps_left));
}

Simpler simplify_log(const Expr& x) {
  switch (x.op()) {
    case Op::Exp: return x.arg(0);
    case Op::Logistic: return -softplus(-x.arg(0));
    case Op::Neg:
      if (x.arg(0).op() == Op::Mul && x.arg(0).arg(0).is_constant())
        return log(-x.arg(0).arg(0) * x.arg(0).arg(1));
      return x.arg(0).op() == Op::Expm1 ? Simpler(log1mexp(x.arg(0).arg(0))) : std::nullopt;
    case Op::Expm1: return non_negative(x.arg(0)) ? Simpler(x.arg(0) + log1mexp(-x.arg(0))) : std::nullopt;
    case Op::Sqrt: return 0.5 * log(x.arg(0));
    case Op::Square: return 2.0 * log(abs(x.arg(0)));
    case Op::Select: return select(x.arg(0), log(x.arg(1)), log(x.arg(2)));
    case Op::Sub: return x.arg(0).is(1) ? Simpler(log1m(x.arg(1))) : std::nullopt;
    case Op::Pow: return non_negative(x.arg(0)) ? Simpler(weigh(x.arg(1), log(x.arg(0)))) : std::nullopt;
    case Op::Add:
    case Op::Mul:
    case Op::Weigh:
    case Op::Div: break;
    default: return std::nullopt;
  }
  const Expr& a = x.arg(0);
  const Expr& b = x.arg(1);
  if (!non_negative(a) || !non_negative(b)) return std::nullopt;
  if (int steps = 2000; x.op() == Op::Add && x.depth() > 12 && !has_few_paths(x, steps)) return std::nullopt;
  if (x.op() == Op::Div) return log(a) - log(b);
  if (x.op() == Op::Mul) return log(a) + log(b);
  if (x.op() == Op::Weigh) return select(equal(a, 0.0), -kInf, log(a) + log(b));
  const auto has_exponential = [](const Expr& y) {
    return is_exponential(y) || (y.op() == Op::Add && (is_exponential(y.arg(0)) || is_exponential(y.arg(1))));
  };
  return has_exponential(a) || has_exponential(b) ? Simpler(log_add_exp(log(a), log(b))) : std::nullopt;
}

Simpler simplify_log1p(const Expr& x) {
  if (x.op() == Op::Exp) return softplus(x.arg(0));
  if (x.op() == Op::Expm1) return x.arg(0);
  // A heavy tail on a logarithmic axis goes on far beyond where its unknown overflows.
  if (x.size() == 1 && x.node().lowest == x.node().highest && is_exponential(x) && x.bounds().positive())
    return softplus(log(x));
  if (x.op() == Op::Sub && x.arg(1).is(1)) return log(x.arg(0));
  if (x.op() != Op::Neg) return std::nullopt;
  const Expr& p = x.arg(0);
  if (p.op() == Op::Logistic) return -softplus(p.arg(0));
  if (rises_to(p, 1.0)) return log(1.0 - p);
  if (const Expr* rest = rest_of_share(p)) return log(*rest / p.arg(1));
  if (p.op() == Op::Exp) return log1mexp(p.arg(0));
  if (p.op() == Op::Select) return select(p.arg(0), log1m(p.arg(1)), log1m(p.arg(2)));
  return std::nullopt;
}

Simpler simplify_abs(const Expr& x) {
  if (non_negative(x)) return x;
  if (x.bounds().upper <= 0) return -x;
  if (x.op() == Op::Neg) return abs(x.arg(0));
  if (x.op() == Op::Mul) return abs(x.arg(0)) * abs(x.arg(1));
  if (x.op() == Op::Div) return abs(x.arg(0)) / abs(x.arg(1));
  return std::nullopt;
}

Simpler simplify_unary(Op op, const Expr& x) {
  const Op inner = x.op();
  switch (op) {
    case Op::Neg:
      if (inner == Op::Neg) return x.arg(0);
      if (inner == Op::Sub) return x.arg(1) - x.arg(0);
      break;
    case Op::Square:
      if (inner == Op::Sqrt && non_negative(x.arg(0))) return x.arg(0);
      if (inner == Op::Neg || inner == Op::Abs) return square(x.arg(0));
      if (inner == Op::Exp) return exp(2.0 * x.arg(0));
      break;
    case Op::Sqrt:
      if (inner == Op::Square) return abs(x.arg(0));
      if (inner == Op::Exp) return exp(0.5 * x.arg(0));
      break;
    case Op::Exp:
      if (inner == Op::Log && non_negative(x.arg(0))) return x.arg(0);
      if (inner == Op::Log1mexp && x.arg(0).bounds().upper <= 0) return -expm1(x.arg(0));
      break;
    case Op::Expm1:
      if (inner == Op::Log && non_negative(x.arg(0))) return x.arg(0) - 1.0;
      if (inner == Op::Log1p && x.arg(0).bounds().lower >= -1) return x.arg(0);
      break;
    case Op::Log: return simplify_log(x);
    case Op::Log1p: return simplify_log1p(x);
    case Op::Abs: return simplify_abs(x);
    case Op::Floor:
    case Op::Round:
      if (x.bounds().integer) return x;
      break;
    case Op::Not:
      if (inner == Op::Not && x.arg(0).bounds().boolean()) return x.arg(0);
      if (inner == Op::Less) return less_equal(x.arg(1), x.arg(0));
      if (inner == Op::LessEqual) return less(x.arg(1), x.arg(0));
      break;
    default: break;
  }
  return std::nullopt;
}

/// (1 - p)^n for a probability p and a positive n.
bool is_power_of_complement(const Expr& x) {
  if (x.op() != Op::Pow || !x.arg(1).bounds().positive()) return false;
  const Expr& base = x.arg(0);
  return base.op() == Op::Sub && base.arg(0).is(1) && base.bounds().positive() && base.bounds().upper <= 1;
}

Simpler simplify_difference(const Expr& a, const Expr& b) {
  if (exactly(b, 0)) return a;
  if (exactly(a, 0)) return -b;
  if (same(a, b) && a.bounds().finite()) return 0.0;
  if (b.op() == Op::Neg) return a + b.arg(0);
  // These keep the distance to a bound, which is where a density may have a pole.
  if (a.op() == Op::Add && same(a.arg(0), b)) return a.arg(1);
  if (a.op() == Op::Add && same(a.arg(1), b)) return a.arg(0);
  if (b.op() == Op::Sub && same(b.arg(0), a)) return b.arg(1);
  // The logarithm of a share near 1 would be lost in rounding.
  if (const Expr* other = b.op() == Op::LogAddExp ? beside(a, b) : nullptr) return -softplus(*other - a);
  if (a.op() == Op::Exp && b.is(1) && non_negative(a.arg(0))) return expm1(a.arg(0));
  if (a.op() != Op::Constant) return std::nullopt;
  if (a.is(1) && b.op() == Op::Logistic) return logistic(-b.arg(0));
  // The chance of at least one event would otherwise round to 0 at a small rate.
  if (a.is(1) && b.op() == Op::Exp && b.arg(0).bounds().upper <= 0) return -expm1(b.arg(0));
  if (a.is(1) && is_power_of_complement(b)) return -expm1(log(b));
  if (b.op() == Op::Mul && same(b.arg(0), a) && b.arg(1).op() == Op::Logistic) return a * (1.0 - b.arg(1));
  if (rises_to(b, a)) return (a - b.arg(0)) - b.arg(1);
  return std::nullopt;
}

/// An expected loss is often spelt `if a > b then c * (a - b) else 0`, or as a product with `a > b`.
Simpler as_gain(const Expr& condition, const Expr& amount) {
  if (!is_order(condition)) return std::nullopt;
  const bool is_scaled = amount.op() == Op::Mul && amount.arg(0).is_constant();
  const Expr& gap = is_scaled ? amount.arg(1) : amount;
  const bool is_gap = condition.arg(0).is(0) ? same(gap, condition.arg(1))
                                             : gap.op() == Op::Sub && same(gap.arg(0), condition.arg(1)) &&
                                                   same(gap.arg(1), condition.arg(0));
  if (!is_gap || !amount.bounds().finite()) return std::nullopt;
  return is_scaled ? amount.arg(0) * max(gap, 0.0) : max(gap, 0.0);
}

Simpler simplify_product(const Expr& a, const Expr& b) {
  if (b.is_constant()) return b * a;
  if (exactly(a, 1)) return b;
  if (exactly(a, -1)) return -b;
  if (exactly(a, 0) && b.bounds().finite()) return 0.0;
  if (same(a, b)) return square(a);
  // 1 - exp(x) is written -expm1(x), and must stay whole for its logarithm to be taken.
  if (a.is_constant() && b.op() == Op::Neg && b.arg(0).op() != Op::Expm1) return -a * b.arg(0);
  if (auto gain = as_gain(a, b)) return gain;
  return as_gain(b, a);
}

Simpler simplify_power(const Expr& base, const Expr& exponent) {
  if (exponent.is(0)) return 1.0;
  if (exponent.is(1)) return base;
  if (exponent.is(2)) return square(base);
  if (exponent.is(3)) return square(base) * base;
  if (exponent.is(4)) return square(square(base));
  if (exponent.is(0.5)) return sqrt(base);
  if (exponent.is(-0.5) || exponent.is(-1) || exponent.is(-2)) return 1.0 / pow(base, -exponent);
  if (base.op() == Op::Exp) return exp(base.arg(0) * exponent);
  if (base.bounds().positive() && !exponent.bounds().integer) return exp(exponent * log(base));
  return std::nullopt;
}

/// a < b, or a <= b when not strict, if the bounds settle it.
Simpler settle_order(const Expr& a, const Expr& b, bool strict) {
  const Bounds& x = a.bounds();
  const Bounds& y = b.bounds();
  if (same(a, b)) return strict ? 0.0 : 1.0;
  if (x.upper < y.lower || (x.upper == y.lower && (!strict || x.upper_open || y.lower_open))) return 1.0;
  if (y.upper < x.lower || (y.upper == x.lower && (strict || y.upper_open || x.lower_open))) return 0.0;
  return std::nullopt;
}

bool surely(const Simpler& condition) { return condition && condition->is(1); }

Simpler simplify_logic(Op op, const Expr& a, const Expr& b) {
  const double absorbing = op == Op::And ? 0 : 1;
  if (exactly(a, absorbing) || exactly(b, absorbing)) return absorbing;
  if (a.bounds().boolean() && (exactly(b, 1 - absorbing) || same(a, b))) return a;
  if (b.bounds().boolean() && exactly(a, 1 - absorbing)) return b;
  return std::nullopt;
}

Simpler simplify_binary(Op op, const Expr& a, const Expr& b) {
  switch (op) {
    case Op::Add:
      if (b.is_constant()) return b + a;
      if (exactly(a, 0)) return b;
      if (a.is(1) && b.op() == Op::Expm1) return exp(b.arg(0));
      if (b.op() == Op::Neg) return a - b.arg(0);
      if (a.op() == Op::Neg) return b - a.arg(0);
      if (b.op() == Op::Sub && same(b.arg(1), a) && a.bounds().finite()) return b.arg(0);
      if (a.op() == Op::Sub && same(a.arg(1), b) && b.bounds().finite()) return a.arg(0);
      break;
    case Op::Sub: return simplify_difference(a, b);
    case Op::Mul: return simplify_product(a, b);
    case Op::Div:
      if (exactly(b, 1)) return a;
      if (same(a, b) && a.bounds().positive() && a.bounds().finite()) return 1.0;
      if (exactly(a, 0) && b.bounds().positive()) return 0.0;
      if (a.is(1) && b.op() == Op::Div) return b.arg(1) / b.arg(0);
      // 1 / (1 + exp(-x)) and exp(x) / (1 + exp(x)) are how people spell the logistic function.
      if (b.op() == Op::Add && b.arg(0).is(1) && b.arg(1).op() == Op::Exp) {
        return same(a, b.arg(1)) ? logistic(a.arg(0)) : a * logistic(-b.arg(1).arg(0));
      }
      break;
    case Op::Pow: return simplify_power(a, b);
    case Op::Min:
    case Op::Max:
      if (surely(settle_order(a, b, false))) return op == Op::Min ? a : b;
      if (surely(settle_order(b, a, false))) return op == Op::Min ? b : a;
      break;
    case Op::Weigh:
      if (exactly(a, 0) || exactly(b, 0)) return 0.0;
      if (a.bounds().positive() || a.bounds().negative() || (b.is_constant() && b.bounds().finite()))
        return a * b;
      break;
    case Op::LogAddExp:
      if (exactly(a, -kInf)) return b;
      if (exactly(b, -kInf)) return a;
      break;
    case Op::LogRising:
      if (exactly(b, 0)) return 0.0;
      if (exactly(b, 1)) return log(a);
      break;
    case Op::Less:
    case Op::LessEqual: return settle_order(a, b, op == Op::Less);
    case Op::Equal:
      if (same(a, b)) return 1.0;
      if (surely(settle_order(a, b, true)) || surely(settle_order(b, a, true))) return 0.0;
      break;
    case Op::And:
    case Op::Or: return simplify_logic(op, a, b);
    default: break;
  }
  return std::nullopt;
}

Simpler simplify_select(const Expr& condition, const Expr& yes, const Expr& no) {
  if (condition.bounds().positive() || condition.bounds().negative() || same(yes, no)) return yes;
  if (condition.is_constant() && condition.bounds().lower == 0 && condition.bounds().upper == 0) return no;
  if (auto gain = no.is(0) ? as_gain(condition, yes) : std::nullopt) return gain;
  if (is_order(condition)) {
    const Expr& low = condition.arg(0);
    const Expr& high = condition.arg(1);
    if (same(yes, low) && same(no, high)) return min(low, high);
    if (same(yes, high) && same(no, low)) return max(high, low);
  }
  if (yes.is(1) && no.is(0) && condition.bounds().boolean()) return condition;
  return std::nullopt;
}

Expr build(Op op, const Expr& a) {
  if (a.op() == Op::Constant) return compute_with_error(op, a.node().constant);
  if (a.is_constant()) return fold(op, {&a, 1});
  Simpler simpler = simplify_unary(op, a);
  return simpler ? std::move(*simpler) : make_node(op, {&a, 1});
}

Expr build(Op op, const Expr& a, const Expr& b) {
  if (a.op() == Op::Constant && b.op() == Op::Constant)
    return compute_with_error(op, a.node().constant, b.node().constant);
  if (a.is_constant() && b.is_constant()) return fold(op, std::array{a, b});
  Simpler simpler = simplify_binary(op, a, b);
  return simpler ? std::move(*simpler) : make_node(op, a, b);
}

}  // namespace

const Expr* rest_of_share(const Expr& x) {
  const Expr* rest = x.op() == Op::Div && x.arg(1).op() == Op::Add ? beside(x.arg(0), x.arg(1)) : nullptr;
  return rest != nullptr && non_negative(x.arg(0)) && non_negative(*rest) ? rest : nullptr;
}

Expr operate(Op op, std::span<const Expr> args) {
  if (args.size() < 3) return args.size() == 1 ? build(op, args[0]) : build(op, args[0], args[1]);
  if (std::ranges::all_of(args, &Expr::is_constant)) return fold(op, args);
  Simpler simpler = simplify_select(args[0], args[1], args[2]);
  return simpler ? std::move(*simpler) : make_node(op, args);
}

Expr operator-(const Expr& x) { return build(Op::Neg, x); }
Expr operator+(const Expr& a, const Expr& b) { return build(Op::Add, a, b); }
Expr operator-(const Expr& a, const Expr& b) { return build(Op::Sub, a, b); }
Expr operator*(const Expr& a, const Expr& b) { return build(Op::Mul, a, b); }
Expr operator/(const Expr& a, const Expr& b) { return build(Op::Div, a, b); }
Expr pow(const Expr& base, const Expr& exponent) { return build(Op::Pow, base, exponent); }
Expr min(const Expr& a, const Expr& b) { return build(Op::Min, a, b); }
Expr max(const Expr& a, const Expr& b) { return build(Op::Max, a, b); }
Expr square(const Expr& x) { return build(Op::Square, x); }
Expr sqrt(const Expr& x) { return build(Op::Sqrt, x); }
Expr exp(const Expr& x) { return build(Op::Exp, x); }
Expr log(const Expr& x) { return build(Op::Log, x); }
Expr log1p(const Expr& x) { return build(Op::Log1p, x); }
Expr expm1(const Expr& x) { return build(Op::Expm1, x); }
Expr abs(const Expr& x) { return build(Op::Abs, x); }
Expr floor(const Expr& x) { return build(Op::Floor, x); }
Expr round(const Expr& x) { return build(Op::Round, x); }
Expr sin(const Expr& x) { return build(Op::Sin, x); }
Expr cos(const Expr& x) { return build(Op::Cos, x); }
Expr lgamma(const Expr& x) { return build(Op::Lgamma, x); }
Expr logistic(const Expr& x) { return build(Op::Logistic, x); }
Expr logit(const Expr& p) { return p.op() == Op::Logistic ? p.arg(0) : log(p) - log1m(p); }
Expr softplus(const Expr& x) { return build(Op::Softplus, x); }
Expr log1m(const Expr& x) { return log1p(-x); }
Expr log1mexp(const Expr& x) { return build(Op::Log1mexp, x); }
Expr log_add_exp(const Expr& a, const Expr& b) { return build(Op::LogAddExp, a, b); }
Expr weigh(const Expr& weight, const Expr& x) { return build(Op::Weigh, weight, x); }
Expr log_rising(const Expr& a, const Expr& n) { return build(Op::LogRising, a, n); }
Expr deviance(const Expr& x, const Expr& mean) { return build(Op::Deviance, x, mean); }
Expr less(const Expr& a, const Expr& b) { return build(Op::Less, a, b); }
Expr less_equal(const Expr& a, const Expr& b) { return build(Op::LessEqual, a, b); }
Expr equal(const Expr& a, const Expr& b) { return build(Op::Equal, a, b); }
Expr both(const Expr& a, const Expr& b) { return build(Op::And, a, b); }
Expr either(const Expr& a, const Expr& b) { return build(Op::Or, a, b); }
Expr negation(const Expr& condition) { return build(Op::Not, condition); }

Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  return operate(Op::Select, std::array{condition, if_true, if_false});
}

Expr add_all(std::span<const Expr> terms) {
  if (terms.size() <= 1) return terms.empty() ? Expr(0.0) : terms[0];
  return add_all(terms.first(terms.size() / 2)) + add_all(terms.subspan(terms.size() / 2));
}

}  // namespace bayes
