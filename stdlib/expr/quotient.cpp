#include "stdlib/expr/quotient.h"

#include <numeric>
#include <optional>
#include <utility>

#include "stdlib/expr/node.h"
#include "stdlib/expr/node_memo.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

constexpr double kLargestDenominator = 1e7;
constexpr double kLargestCommonDenominator = 1e12;
constexpr std::size_t kLongestColumn = 1024;
/// Of a random denominator, which grows with each term.
constexpr int kDeepestDenominator = 16;
constexpr double kRounding = 1e-13;

struct Fraction {
  Expr top;
  Expr bottom = 1.0;
};

/// The least that makes the number whole but for its rounding, by its continued fraction.
std::optional<double> denominator_of(Estimate x) {
  const double size = std::abs(x.value);
  if (x.dimension > 0 || x.error > 1e-13 * size) return std::nullopt;
  const double slack = std::max(x.error, 4 * kEpsilon * size);
  double before = 0;
  double rest = size;
  for (double bottom = 1; bottom <= kLargestDenominator;) {
    if (std::abs(std::round(size * bottom) / bottom - size) <= slack) return bottom;
    rest = 1 / (rest - std::floor(rest));
    before = std::exchange(bottom, std::floor(rest) * bottom + before);
  }
  return std::nullopt;
}

double common_multiple(double a, double b) {
  return a / static_cast<double>(std::gcd(std::llround(a), std::llround(b))) * b;
}

std::optional<Fraction> fraction_of_constant(const Expr& x) {
  double bottom = 1;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto own = x.size() <= kLongestColumn ? denominator_of(x.estimate(i)) : std::nullopt;
    if (!own || bottom > kLargestCommonDenominator) return std::nullopt;
    bottom = common_multiple(bottom, *own);
  }
  return Fraction{round(x * bottom), bottom};
}

/// Gives both the same denominator, if both are positive.
bool share_denominator(Fraction& a, Fraction& b) {
  if (!a.bottom.bounds().positive() || !b.bottom.bounds().positive()) return false;
  if (same(a.bottom, b.bottom)) return true;
  if (a.bottom.op() == Op::Constant && b.bottom.op() == Op::Constant) {
    const double bottom = common_multiple(a.bottom.value(), b.bottom.value());
    for (Fraction* x : {&a, &b}) *x = {bottom / x->bottom.value() * x->top, bottom};
  } else {
    const Expr bottom = a.bottom * b.bottom;
    std::tie(a, b) = std::pair(Fraction{a.top * b.bottom, bottom}, Fraction{b.top * a.bottom, bottom});
  }
  return true;
}

class Fractions {
 public:
  explicit Fractions(const ListedValues& listed) : listed_(listed) {}

  std::optional<Fraction> of(const Expr& x) {
    if (x.bounds().integer) return Fraction{x};
    if (x.op() == Op::Variable) return of_listed(x);
    if (x.op() == Op::Call) return std::nullopt;
    return known_.get(x, [&] {
      const auto found = x.is_constant() ? fraction_of_constant(x) : by_operator(x);
      const bool is_short =
          found && found->bottom.depth() <= kDeepestDenominator &&
          (!found->bottom.is_constant() || abs(found->bottom).bounds().upper <= kLargestCommonDenominator);
      return is_short ? found : std::nullopt;
    });
  }

 private:
  [[nodiscard]] std::optional<Fraction> of_listed(const Expr& leaf) const {
    const auto values =
        listed_ && leaf.bounds().has_atoms && leaf.size() == 1 ? listed_(leaf.ids()[0]) : std::nullopt;
    const auto fraction = values ? fraction_of_constant(*values) : std::nullopt;
    return fraction ? std::optional(Fraction{round(leaf * fraction->bottom), fraction->bottom})
                    : std::nullopt;
  }

  std::optional<Fraction> by_operator(const Expr& x) {
    const Op op = x.op();
    const std::span<const Expr> operands = x.args().subspan(op == Op::Select ? 1 : 0);
    auto a = of(operands.front());
    auto b = a ? of(operands.back()) : std::nullopt;
    if (!a || !b) return std::nullopt;
    switch (op) {
      case Op::Neg: return Fraction{-a->top, a->bottom};
      case Op::Abs: return Fraction{abs(a->top), abs(a->bottom)};
      case Op::Square: return Fraction{square(a->top), square(a->bottom)};
      case Op::Mul: return Fraction{a->top * b->top, a->bottom * b->bottom};
      case Op::Div: return Fraction{a->top * b->bottom, a->bottom * b->top};
      case Op::Sum:
        if (a->bottom.op() != Op::Constant || a->top.size() != x.arg(0).size()) return std::nullopt;
        return Fraction{with_args(x, {a->top}), a->bottom};
      case Op::Select:
        if (!share_denominator(*a, *b)) return std::nullopt;
        return Fraction{select(x.arg(0), a->top, b->top), a->bottom};
      case Op::Add:
      case Op::Sub:
      case Op::Min:
      case Op::Max:
        if (!share_denominator(*a, *b)) return std::nullopt;
        return Fraction{with_args(x, {a->top, b->top}), a->bottom};
      default: return std::nullopt;
    }
  }

  const ListedValues& listed_;
  NodeMemo<std::optional<Fraction>> known_;
};

Expr quotient_of(const Fraction& fraction, const Expr& original) {
  const Expr quotient = fraction.top / fraction.bottom;
  // A constant is the number that its digits name, with no error to blur a tie.
  if (quotient.op() == Op::Constant) return quotient.value();
  return quotient.size() == original.size() ? quotient : original;
}

/// The two sides of a comparison, a constant included if the other is a quotient. Both may be scaled by one
/// positive number.
std::array<Expr, 2> as_quotients(const Expr& a, const Expr& b, Fractions& fractions) {
  if (a.is_constant()) {
    if (b.is_constant()) return {a, b};
    const auto [right, left] = as_quotients(b, a, fractions);
    return {left, right};
  }
  // A variable on its own has no rounding, and must stay one to be observed.
  const auto left = a.op() == Op::Variable && !a.bounds().integer ? std::nullopt : fractions.of(a);
  if (!left) return {a, b};
  const auto right = fractions.of(b);
  if (!right) return {quotient_of(*left, a), b};
  // Whole numbers on one side can be solved for.
  if (left->bottom.op() == Op::Constant && left->bottom.value() > 0 && left->top.size() == a.size())
    return {left->top, quotient_of({left->bottom * right->top, right->bottom}, b * left->bottom)};
  return {quotient_of(*left, a), quotient_of(*right, b)};
}

/// Whether it is made of whole numbers and constants by arithmetic, roots and logarithms. An exponential may
/// bring values that differ closer together than any rounding.
bool is_of_counts(const Expr& x) {
  if (x.args().empty()) return x.is_constant() || x.bounds().integer;
  return !any_node(x, [](const Expr& node) {
    const Op op = node.op();
    if (op == Op::Variable) return !node.bounds().integer;
    return op == Op::Call || op == Op::Exp || op == Op::Expm1 || op == Op::Pow || op == Op::Logistic ||
           op == Op::Softplus || op == Op::Log1mexp || op == Op::LogAddExp;
  });
}

/// The comparison on the count itself, if a monotone function of it meets a constant at a whole number, as
/// 1 - 0.9^n meets 0.19.
std::optional<Expr> tie_of_count(Op op, const Expr& a, const Expr& b) {
  const Expr& side = a.is_constant() ? b : a;
  const Expr& limit = a.is_constant() ? a : b;
  if (limit.op() != Op::Constant || side.size() > 1 || side.is_constant() || limit.estimate().dimension > 0)
    return std::nullopt;
  const Expr count = meeting_point(side, [](const Expr& x) { return x.bounds().integer; });
  if (!count.bounds().integer || count.size() > 1) return std::nullopt;
  const VarId id = side.node().highest + 1;
  const Estimate written = limit.estimate() + Estimate{0, kEpsilon * std::abs(limit.value())};
  const Expr function = replaced(side, count, Expr::variable(id, count.bounds()));
  const auto inverse = monotone_inverse(function, id, written);
  if (!inverse) return std::nullopt;
  const Estimate x = inverse->x.estimate();
  const double whole = std::round(x.value);
  const Estimate miss = substitute(function, id, whole).estimate() - written;
  if (!(x.error < 0.01 && std::abs(miss.value) <= miss.error)) return std::nullopt;
  const bool is_count_first = a.is_constant() != inverse->increasing.is(1);
  return operate(op, is_count_first ? std::array{count, Expr(whole)} : std::array{Expr(whole), count});
}

bool adds_a_logarithm(const Expr& x) {
  return std::ranges::any_of(terms_of(x), [](const Expr& term) {
    return (term.op() == Op::Neg ? term.arg(0) : term).op() == Op::Log;
  });
}

/// Moved up or down by more than its rounding, which for a logarithm does not shrink near 0.
Expr nudged(const Expr& x, double direction, bool is_logarithm) {
  const double step = direction * kRounding;
  const Expr scaled = is_logarithm && !x.is_constant() ? x : x * select(less(x, 0.0), 1 - step, 1 + step);
  return is_logarithm ? scaled + step : scaled;
}

}  // namespace

Expr as_quotient(const Expr& x, const ListedValues& listed) {
  const auto fraction = x.is_constant() || x.op() == Op::Variable ? std::nullopt : Fractions(listed).of(x);
  return fraction ? quotient_of(*fraction, x) : x;
}

Expr as_fraction(const Expr& constant) {
  const auto fraction = fraction_of_constant(constant);
  return fraction ? quotient_of(*fraction, constant) : constant;
}

Expr compare_keeping_ties(Op op, const Expr& a, const Expr& b, const ListedValues& listed) {
  Fractions fractions(listed);
  const auto is_rounded = [&](const Expr& x) { return !x.args().empty() && !fractions.of(x); };
  if (!is_rounded(a) && !is_rounded(b)) return operate(op, as_quotients(a, b, fractions));
  if (const auto tie = tie_of_count(op, a, b)) return *tie;
  if (!is_of_counts(a) || !is_of_counts(b)) return operate(op, as_quotients(a, b, fractions));
  const bool moves_a = a.is_constant() || (!b.is_constant() && b.bounds().lower < 0 && a.bounds().lower >= 0);
  const bool has_logarithm = adds_a_logarithm(a) || adds_a_logarithm(b);
  const auto at_most = [&](const Expr& low, const Expr& high, bool moves_low) {
    return moves_low ? less_equal(nudged(low, -1, has_logarithm), high)
                     : less_equal(low, nudged(high, 1, has_logarithm));
  };
  if (op == Op::LessEqual) return at_most(a, b, moves_a);
  const Expr reverse = at_most(b, a, !moves_a);
  return op == Op::Less ? negation(reverse) : both(at_most(a, b, moves_a), reverse);
}

Expr with_ties_kept(const Expr& formula) {
  return rewrite(formula, [](const Expr& x) -> std::optional<Expr> {
    if (x.op() < Op::Less || x.op() > Op::Equal) return std::nullopt;
    return compare_keeping_ties(x.op(), x.arg(0), x.arg(1));
  });
}

}  // namespace bayes
