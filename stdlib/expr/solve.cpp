#include "stdlib/expr/solve.h"

#include <numbers>

#include "stdlib/expr/node.h"
#include "stdlib/expr/node_memo.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/waves.h"
#include "stdlib/expr/zeros.h"

namespace bayes {
namespace {

class AffineSplitter {
 public:
  explicit AffineSplitter(VarId id) : id_(id) {}

  std::optional<Affine> of(const Expr& f) {
    if (id_ < f.node().lowest || id_ > f.node().highest) return Affine{f, 0.0};
    return done_.get(f, [&] { return split(f); });
  }

 private:
  std::optional<Affine> split(const Expr& f) {
    if (f.op() == Op::Variable) {
      if (f.size() == 1) return Affine{0.0, 1.0};
      return depends_on(f, id_) ? Affine{substitute(f, id_, 0.0), derivative(f, id_)} : Affine{f, 0.0};
    }
    std::vector<Expr> offsets;
    std::vector<Expr> slopes;
    for (const Expr& arg : f.args()) {
      const auto parts = of(arg);
      if (!parts) return std::nullopt;
      offsets.push_back(parts->offset);
      slopes.push_back(parts->slope);
    }
    if (std::all_of(slopes.begin(), slopes.end(), [](const Expr& slope) { return slope.is(0); })) {
      // Terms in the variable may have cancelled below.
      return Affine{
          std::equal(offsets.begin(), offsets.end(), f.args().begin(), same) ? f : with_args(f, offsets),
          0.0};
    }
    const Op op = f.op();
    const bool scales = op == Op::Mul || op == Op::Weigh;
    if ((scales || op == Op::Select) && slopes[0].is(0)) {
      slopes[0] = offsets[0];
    } else if ((scales || op == Op::Div) && slopes[1].is(0)) {
      slopes[1] = offsets[1];
    } else if (op != Op::Add && op != Op::Sub && op != Op::Neg && op != Op::Sum) {
      return std::nullopt;
    }
    const bool through_zero =
        (scales && (offsets[0].is(0) || offsets[1].is(0))) || (op == Op::Div && offsets[0].is(0));
    return Affine{through_zero ? Expr(0.0) : with_args(f, offsets), with_args(f, slopes)};
  }

  VarId id_;
  NodeMemo<std::optional<Affine>> done_;
};

/// 0 unless it is always the same.
int sign_of(const Expr& x) { return x.bounds().positive() ? 1 : x.bounds().negative() ? -1 : 0; }

Expr agrees(const Expr& a, const Expr& b) { return select(a, b, negation(b)); }

/// Undoes an operator of which only operand j holds the variable.
std::optional<Inverse> undo(const Expr& f, std::size_t j, const Expr& y) {
  const Expr& inner = f.arg(j);
  const Expr& other = f.arg(f.args().size() - 1 - j);
  const bool non_negative = inner.bounds().lower >= 0;
  switch (f.op()) {
    case Op::Call: return f.function()->inverse(y);
    case Op::Neg: return Inverse{-y, 0.0};
    case Op::Add: return Inverse{y - other, 1.0};
    case Op::Sub: return j == 0 ? Inverse{y + other, 1.0} : Inverse{other - y, 0.0};
    case Op::Mul:
      if (other.bounds().integer && !other.bounds().positive() && !other.bounds().negative()) break;
      return Inverse{y / other, less(0.0, other), true, zero_event(other)};
    case Op::Div:
      // Over a divisor of 0 the quotient has the numerator's sign, and jumps from one infinity to the other.
      if (j == 0 && !zero_event(other).is(0))
        return Inverse{y * other, less_equal(0.0, other), true, 0.0, true};
      if (j == 0) return Inverse{y * other, less(0.0, other)};
      if (non_negative && other.bounds().positive()) return Inverse{other / max(y, 0.0), 0.0};
      if (non_negative && other.bounds().negative()) return Inverse{-other / max(-y, 0.0), 1.0};
      return Inverse{other / y, less(other, 0.0), false, zero_event(other)};
    case Op::Exp: return Inverse{log(max(y, 0.0)), 1.0};
    case Op::Expm1: return Inverse{log1p(max(y, -1.0)), 1.0};
    case Op::Log: return Inverse{exp(y), 1.0};
    case Op::Log1p: return Inverse{expm1(y), 1.0};
    case Op::Log1mexp: return Inverse{log1mexp(min(y, 0.0)), 0.0};
    case Op::Sqrt: return Inverse{square(max(y, 0.0)), 1.0};
    case Op::Logistic: return Inverse{logit(min(max(y, 0.0), 1.0)), 1.0};
    case Op::Softplus: return Inverse{max(y, 0.0) + log1mexp(-max(y, 0.0)), 1.0};
    case Op::Sin:
    case Op::Cos: return undo_wave(f, y);
    case Op::Square:
      if (non_negative) return Inverse{sqrt(max(y, 0.0)), 1.0};
      break;
    case Op::Pow:
      if (j == 0 && non_negative && other.is_constant())
        return Inverse{pow(max(y, 0.0), 1.0 / other), less(0.0, other)};
      if (j == 1 && other.is_constant() && other.bounds().positive() && zero_event(log(other)).is(0))
        return Inverse{log(max(y, 0.0)) / log(other), less(1.0, other)};
      break;
    default: break;
  }
  return std::nullopt;
}

/// The forms in which the variable may appear twice: affine, a ratio of affine forms, and a logit.
std::optional<Inverse> invert_repeated(const Expr& f, VarId id, const Expr& y) {
  if (const auto line = affine_in(f, id)) {
    if (line->slope.is(0)) return std::nullopt;
    return Inverse{(y - line->offset) / line->slope, less(0.0, line->slope), true, zero_event(line->slope)};
  }
  if (f.op() == Op::Sub && f.arg(0).op() == Op::Log && same(f, logit(f.arg(0).arg(0)))) {
    return invert(f.arg(0).arg(0), id, logistic(y));
  }
  if (f.op() != Op::Div) return std::nullopt;
  const auto top = affine_in(f.arg(0), id);
  const auto bottom = affine_in(f.arg(1), id);
  if (!top || !bottom) return std::nullopt;
  const Expr rise = top->slope * bottom->offset - top->offset * bottom->slope;
  if (rise.is(0)) return std::nullopt;
  const Expr gap = top->slope - y * bottom->slope;
  // As with odds, the variable may never reach the pole, nor y the asymptote.
  const bool is_one_branch = sign_of(f.arg(1)) * sign_of(rise) * sign_of(gap) > 0;
  Expr x = (y * bottom->offset - top->offset) / gap;
  if (is_one_branch && sign_of(y) > 0 && sign_of(top->slope) * sign_of(bottom->slope) < 0) {
    // As a mean of the zero and the pole, weighted through logarithms, so that y may overflow.
    const Expr log_odds = log(y) + log(abs(bottom->slope)) - log(abs(top->slope));
    const auto share = [](const Affine& line, const Expr& weight) {
      return weigh(-line.offset / line.slope, weight);
    };
    x = share(*top, logistic(-log_odds)) + share(*bottom, logistic(log_odds));
  }
  return Inverse{x, less(0.0, rise), is_one_branch, zero_event(rise)};
}

/// A scan finds only some of a floor's endless jumps. These formulas are 0 on each side of any step at which
/// a comparison changes.
std::vector<Expr> ends_of_steps(const Expr& formula) {
  std::vector<Expr> ends;
  const auto add_ends = [&](const Expr& gap) {
    visit(gap, [&](const Expr& x) {
      if (x.size() > 1) return false;
      if (x.op() != Op::Floor && x.op() != Op::Round) return (x.op() != Op::Div || x.arg(1).is_constant());
      for (const double share : {0, 1})
        ends.push_back(replaced(gap, x, x.arg(0) - (x.op() == Op::Round ? share - 0.5 : share)));
      return false;
    });
  };
  visit(formula, [&](const Expr& x) {
    if (x.op() >= Op::Less && x.op() <= Op::Equal && x.size() == 1) add_ends(x.arg(0) - x.arg(1));
    return true;
  });
  return ends;
}

/// Whether the solution x of f = y is too near 0 for a double, as that of log(x) = -1000 is.
bool has_underflowed(const Expr& x, const Expr& f, VarId id, const Expr& y) {
  if (x.op() != Op::Constant || std::abs(x.value()) >= std::numeric_limits<double>::min() ||
      f.args().empty() || y.op() != Op::Constant || !std::isfinite(y.value()))
    return false;
  const Expr at_zero = substitute(f, id, 0.0);
  return at_zero.is(-kInf);
}

}  // namespace

std::optional<Inverse> Function::inverse(const Expr& /*value*/) const { return std::nullopt; }

std::optional<Affine> affine_in(const Expr& f, VarId id) { return AffineSplitter(id).of(f); }

std::optional<Inverse> invert(const Expr& f, VarId id, const Expr& y) {
  if (f.op() == Op::Variable)
    return f.size() == 1 && f.ids()[0] == id ? std::optional(Inverse{y, 1.0}) : std::nullopt;
  if (f.args().empty() || f.args().size() > (f.op() == Op::Call ? 1 : 2)) return std::nullopt;
  const bool in_first = depends_on(f.arg(0), id);
  const bool in_second = f.args().size() == 2 && depends_on(f.arg(1), id);
  if (!in_first && !in_second) return std::nullopt;
  if ((in_first && in_second) || f.op() == Op::Sum) return invert_repeated(f, id, y);
  const std::size_t j = in_first ? 0 : 1;
  const auto outer = undo(f, j, y);
  const auto inner = outer ? invert(f.arg(j), id, outer->x) : std::nullopt;
  if (!inner) return std::nullopt;
  return Inverse{inner->x, agrees(outer->increasing, inner->increasing), outer->monotone && inner->monotone,
                 either(outer->is_flat, inner->is_flat), outer->may_overflow || inner->may_overflow};
}

std::optional<Inverse> strict_inverse(const Expr& f, VarId id, const Expr& y) {
  auto inverse = invert(f, id, y);
  return inverse && inverse->is_flat.is(0) && !inverse->may_overflow ? inverse : std::nullopt;
}

std::optional<Inverse> monotone_inverse(const Expr& f, VarId id, const Expr& y) {
  auto inverse = strict_inverse(f, id, y);
  return inverse && inverse->monotone && inverse->increasing.is_constant() ? inverse : std::nullopt;
}

void Window::intersect(const Window& other) {
  lower = max(lower, other.lower);
  upper = min(upper, other.upper);
}

std::optional<Window> solve_comparison(const Expr& comparison, const Expr& leaf) {
  const Op op = comparison.op();
  const VarId id = leaf.ids()[0];
  if (leaf.bounds().boolean() && comparison.node().lowest == id && comparison.node().highest == id) {
    // However it is spelt, it allows 0, or 1, or both.
    return Window{substitute(comparison, id, 0.0).is(0) ? 0.0 : -kInf,
                  substitute(comparison, id, 1.0).is(0) ? 0.0 : kInf};
  }
  if (op != Op::Less && op != Op::LessEqual && op != Op::Equal) return std::nullopt;
  const Expr& left = comparison.arg(0);
  const Expr& right = comparison.arg(1);
  const bool on_left = depends_on(left, id);
  const bool on_both = on_left && depends_on(right, id);
  const Expr side = on_both ? left - right : on_left ? left : right;
  const auto inverse = invert(side, id, on_both ? Expr(0.0) : on_left ? right : left);
  if (!inverse || !inverse->monotone) return std::nullopt;
  const Expr is_cap = on_left ? inverse->increasing : negation(inverse->increasing);
  const Expr& x = inverse->x;
  if (!leaf.bounds().integer) {
    if (op == Op::Equal || has_underflowed(x, side, id, on_left ? right : left)) return std::nullopt;
    const Window window{select(is_cap, -kInf, x), select(is_cap, x, kInf)};
    const Expr& is_flat = inverse->is_flat;
    if (is_flat.is(0)) return window;
    const Expr holds = substitute(comparison, id, arbitrary_value(leaf));
    // An end that is infinite stays so.
    if (window.upper.is(kInf)) return Window{select(is_flat, select(holds, -kInf, kInf), window.lower), kInf};
    return Window{select(is_flat, -kInf, window.lower),
                  select(is_flat, select(holds, kInf, -kInf), window.upper)};
  }
  // Rounding in the solution could move a whole number across it, unless the algebra is exact or the
  // solution is almost never whole.
  const auto line = affine_in(side, id);
  const bool is_exact = same(side, leaf) || (line && abs(line->slope).is(1) && line->offset.bounds().integer);
  if (!is_exact && (op == Op::Equal || !inverse->is_flat.is(0) || !is_diffuse(x))) return std::nullopt;
  const Expr at_most = floor(x);
  const Expr below = -floor(-x) - 1.0;
  if (op == Op::Equal) return Window{below, at_most};
  return Window{select(is_cap, -kInf, op == Op::Less ? at_most : below),
                select(is_cap, op == Op::Less ? below : at_most, kInf)};
}

std::optional<Window> solve_comparisons(std::span<const Expr> comparisons, const Expr& leaf) {
  Window window;
  for (const Expr& comparison : comparisons) {
    const auto solved = solve_comparison(comparison, leaf);
    if (!solved) return std::nullopt;
    window.intersect(*solved);
  }
  return window;
}

std::optional<Window> solve_comparisons(const Expr& condition, const Expr& leaf) {
  return solve_comparisons(conjuncts(condition), leaf);
}

std::vector<Expr> kinks_of(const Expr& x) {
  std::vector<Expr> kinks;
  const std::function<void(const Expr&)> add = [&](const Expr& kink) {
    // A product changes sign wherever a factor does, and factors are easier to solve.
    if (kink.op() == Op::Mul || kink.op() == Op::Div || kink.op() == Op::Neg) {
      std::for_each(kink.args().begin(), kink.args().end(), add);
      return;
    }
    const bool changes_sign = kink.bounds().lower < 0 && kink.bounds().upper > 0 && !kink.is_constant();
    const auto is_same = [&](const Expr& known) { return same(known, kink); };
    if (changes_sign && std::none_of(kinks.begin(), kinks.end(), is_same)) kinks.push_back(kink);
  };
  bool has_steps = false;
  visit(x, [&](const Expr& node) {
    has_steps = has_steps || node.op() == Op::Floor || node.op() == Op::Round;
    switch (node.op()) {
      case Op::Abs: add(node.arg(0)); break;
      case Op::Div: add(node.arg(1)); break;
      case Op::Min:
      case Op::Max:
      case Op::Less:
      case Op::LessEqual: add(node.arg(0) - node.arg(1)); break;
      case Op::Floor: add(sin(std::numbers::pi * node.arg(0))); break;
      case Op::Round: add(cos(std::numbers::pi * node.arg(0))); break;
      case Op::Call:
        for (const Expr& kink : node.function()->kinks(node.args())) add(kink);
        break;
      default: break;
    }
    return !node.is_constant();
  });
  if (has_steps) std::ranges::for_each(ends_of_steps(x), add);
  return kinks;
}

}  // namespace bayes
