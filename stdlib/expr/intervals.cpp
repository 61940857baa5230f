// Interval arithmetic, which lets conditions that always hold fold away.

#include "stdlib/expr/node.h"
#include "stdlib/expr/waves.h"

namespace bayes {
namespace {

constexpr Bounds kFinite = {-kInf, kInf, true, true, false};

Bounds increasing(Op op, const Bounds& x) {
  const Bounds y{compute(op, x.lower), compute(op, x.upper), x.lower_open, x.upper_open, false};
  if (std::isnan(y.upper)) return {};
  if (std::isnan(y.lower)) return {op == Op::Sqrt ? 0 : -kInf, y.upper, false, y.upper_open, false};
  return y;
}

Bounds negated(const Bounds& x) { return {-x.upper, -x.lower, x.upper_open, x.lower_open, x.integer}; }

Bounds added(const Bounds& a, const Bounds& b) {
  // An infinite end is attained if either operand attains it; a finite one only if both do.
  const auto is_open = [](double x, bool x_open, double y, bool y_open) {
    return (std::isfinite(x) || x_open) && (std::isfinite(y) || y_open) && (x_open || y_open);
  };
  const Bounds total{a.lower + b.lower, a.upper + b.upper,
                     is_open(a.lower, a.lower_open, b.lower, b.lower_open),
                     is_open(a.upper, a.upper_open, b.upper, b.upper_open), a.integer && b.integer};
  return std::isnan(total.lower) || std::isnan(total.upper) ? Bounds{} : total;
}

Bounds multiplied(const Bounds& a, const Bounds& b) {
  const auto corner = [](double x, bool x_open, double y, bool y_open) {
    const bool hits_zero = (x == 0 && !x_open) || (y == 0 && !y_open);
    const bool hits_infinity = (std::isinf(x) && !x_open) || (std::isinf(y) && !y_open);
    const double product = x == 0 || y == 0 ? 0 : x * y;
    const bool open = (x_open || y_open) && !hits_zero && !hits_infinity;
    return Bounds{product, product, open, open, true};
  };
  Bounds product = hull(hull(corner(a.lower, a.lower_open, b.lower, b.lower_open),
                             corner(a.lower, a.lower_open, b.upper, b.upper_open)),
                        hull(corner(a.upper, a.upper_open, b.lower, b.lower_open),
                             corner(a.upper, a.upper_open, b.upper, b.upper_open)));
  product.integer = a.integer && b.integer;
  return product;
}

Bounds inverted(const Bounds& x) {
  if (x.lower >= 0) return {1 / x.upper, 1 / std::abs(x.lower), x.upper_open, x.lower_open, false};
  return x.upper <= 0 ? negated(inverted(negated(x))) : Bounds{};
}

Bounds divided(const Bounds& a, const Bounds& b) {
  Bounds quotient = multiplied(a, inverted(b));
  // Multiplying by a reciprocal would round differently from dividing.
  if (b.lower == b.upper && b.lower > 0 && std::isfinite(b.lower)) {
    quotient.lower = a.lower / b.lower;
    quotient.upper = a.upper / b.lower;
  }
  return quotient;
}

Bounds greater_of(const Bounds& a, const Bounds& b) {
  Bounds result = hull(a, b);
  const Bounds& higher = a.lower > b.lower || (a.lower == b.lower && a.lower_open) ? a : b;
  result.lower = higher.lower;
  result.lower_open = higher.lower_open;
  return result;
}

Bounds magnitude(const Bounds& x) {
  if (x.lower >= 0) return x;
  if (x.upper <= 0) return negated(x);
  Bounds result = hull(x, negated(x));
  result.lower = 0;
  result.lower_open = false;
  return result;
}

Bounds total_of_rows(const Bounds& x) {
  return {x.lower >= 0 ? 0 : -kInf, x.upper <= 0 ? 0 : kInf, x.lower < 0 && x.finite(),
          x.upper > 0 && x.finite(), x.integer};
}

}  // namespace

Bounds bounds_of(Op op, std::span<const Bounds> args) {
  const Bounds& a = args[0];
  switch (op) {
    case Op::Neg: return negated(a);
    case Op::Abs: return magnitude(a);
    case Op::Square: return multiplied(magnitude(a), magnitude(a));
    case Op::Sqrt:
    case Op::Exp:
    case Op::Log:
    case Op::Log1p:
    case Op::Expm1:
    case Op::Logistic:
    case Op::Softplus: return increasing(op, a);
    case Op::Floor:
    case Op::Round: return Bounds::whole(compute(op, a.lower), compute(op, a.upper));
    case Op::Sin:
    case Op::Cos: return wave_bounds(op, a);
    case Op::Lgamma: return a.positive() && a.finite() ? kFinite : Bounds{};
    case Op::Log1mexp: return {-kInf, 0, a.negative(), false};
    case Op::Add: return added(a, args[1]);
    case Op::Sub: return added(a, negated(args[1]));
    case Op::Mul:
    case Op::Weigh: return multiplied(a, args[1]);
    case Op::Div: return divided(a, args[1]);
    case Op::Pow: {
      if (a.lower >= 0) {
        const Bounds power = increasing(Op::Exp, multiplied(increasing(Op::Log, a), args[1]));
        return {0, power.upper <= 1 ? 1 : kInf, power.positive(), power.upper_open, false};
      }
      return a.finite() && args[1].finite() && args[1].lower >= 0 ? kFinite : Bounds{};
    }
    case Op::Max: return greater_of(a, args[1]);
    case Op::Min: return negated(greater_of(negated(a), negated(args[1])));
    case Op::LogAddExp: return a.finite() && args[1].finite() ? kFinite : Bounds{};
    case Op::Deviance: return {0, kInf};
    case Op::Not:
    case Op::Less:
    case Op::LessEqual:
    case Op::Equal:
    case Op::And:
    case Op::Or: return Bounds::whole(0, 1);
    case Op::Select: return hull(args[1], args[2]);
    case Op::Sum: return total_of_rows(a);
    default: return {};
  }
}

}  // namespace bayes
