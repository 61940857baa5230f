#include "stdlib/conjugate/kernel.h"

#include "stdlib/expr/node.h"
#include "stdlib/expr/node_memo.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

bool is_zero(const Expr& x) { return always(x, 0); }

template <class F>
Kernel combine(const Kernel& a, const Kernel& b, const F& f) {
  Kernel result;
  for (const Kernel::Term term : Kernel::kTerms) {
    if (!(a.*term).is(0) || !(b.*term).is(0)) result.*term = f(a.*term, b.*term);
  }
  return result;
}

template <class F>
std::optional<Kernel> each_term(const std::optional<Kernel>& kernel, const F& f) {
  if (!kernel) return std::nullopt;
  return combine(*kernel, *kernel, [&](const Expr& coefficient, const Expr&) { return f(coefficient); });
}

class Matcher {
 public:
  explicit Matcher(const Expr& leaf) : leaf_(leaf) {}

  std::optional<Kernel> kernel(const Expr& f) {
    if (!uses(f)) return Kernel{f};
    if (--steps_left_ < 0) return std::nullopt;
    if (auto found = by_operator(f)) return found;
    if (const auto term = monomial(f)) {
      Kernel found;
      const double power = term->power;
      if (power != 0 && power != 1 && power != 2 && power != -1) return std::nullopt;
      (power == 0   ? found.constant
       : power == 1 ? found.linear
       : power == 2 ? found.square
                    : found.reciprocal) = term->coefficient;
      return found;
    }
    return by_cases(f);
  }

  std::optional<Monomial> monomial(const Expr& f) {
    if (!uses(f)) return Monomial{f, 0};
    if (f.op() == Op::Variable) return Monomial{1.0, 1};
    if (--steps_left_ < 0) return std::nullopt;
    if (f.op() == Op::Exp) {
      const auto inside = kernel(f.arg(0));
      if (!inside || !inside->has_only({&Kernel::log}) || inside->log.op() != Op::Constant)
        return std::nullopt;
      return Monomial{exp(inside->constant), inside->log.value()};
    }
    const auto a = monomial(f.arg(0));
    if (!a) return std::nullopt;
    if (f.op() == Op::Neg) return Monomial{-a->coefficient, a->power};
    if (f.op() == Op::Square) return Monomial{square(a->coefficient), 2 * a->power};
    if (f.op() == Op::Sqrt && leaf_.bounds().lower >= 0) return Monomial{sqrt(a->coefficient), a->power / 2};
    const auto b = f.args().size() == 2 && f.op() != Op::Call ? monomial(f.arg(1)) : std::nullopt;
    if (!b) return std::nullopt;
    if (f.op() == Op::Mul || f.op() == Op::Weigh)
      return Monomial{a->coefficient * b->coefficient, a->power + b->power};
    if (f.op() == Op::Div) return Monomial{a->coefficient / b->coefficient, a->power - b->power};
    if ((f.op() != Op::Add && f.op() != Op::Sub) || a->power != b->power) return std::nullopt;
    return Monomial{with_args(f, {a->coefficient, b->coefficient}), a->power};
  }

 private:
  bool uses(const Expr& f) {
    if (f.node().highest < leaf_.ids().min() || f.node().lowest > leaf_.ids().max()) return false;
    if (f.op() == Op::Variable) return same(f, leaf_);
    return uses_.get(
        f, [&] { return std::ranges::any_of(f.args(), [&](const Expr& arg) { return uses(arg); }); });
  }

  std::optional<Kernel> by_operator(const Expr& f) {
    if (f.op() == Op::Variable) return std::nullopt;
    const Expr& a = f.arg(0);
    const Expr& b = f.args().back();
    switch (f.op()) {
      case Op::Neg: return each_term(kernel(a), std::negate<>());
      case Op::Sum: return each_term(kernel(a), [&](const Expr& c) { return with_args(f, {c}); });
      case Op::Add:
      case Op::Sub: {
        const auto left = kernel(a);
        const auto right = left ? kernel(b) : std::nullopt;
        if (!right) return std::nullopt;
        return f.op() == Op::Add ? combine(*left, *right, std::plus<>())
                                 : combine(*left, *right, std::minus<>());
      }
      case Op::Mul:
      case Op::Weigh:
        if (!uses(a)) return each_term(kernel(b), [&](const Expr& c) { return weigh(a, c); });
        return uses(b) ? std::nullopt : each_term(kernel(a), [&](const Expr& c) { return c * b; });
      case Op::Div:
        return uses(b) ? std::nullopt : each_term(kernel(a), [&](const Expr& c) { return c / b; });
      case Op::Deviance: return uses(a) ? std::nullopt : kernel(weigh(a, log(a)) - weigh(a, log(b)) + b - a);
      case Op::Log1p: return same(a, -leaf_) ? std::optional(Kernel{.log1m = 1.0}) : std::nullopt;
      case Op::Log: {
        const auto inside = leaf_.bounds().lower >= 0 ? monomial(a) : std::nullopt;
        return inside ? std::optional(Kernel{.constant = log(inside->coefficient), .log = inside->power})
                      : std::nullopt;
      }
      case Op::Square: {
        const auto root = kernel(a);
        if (!root || !root->has_only({&Kernel::linear})) return std::nullopt;
        return Kernel{square(root->constant), 2.0 * root->constant * root->linear, square(root->linear)};
      }
      default: return std::nullopt;
    }
  }

  /// Matches each side of an `if` that does not test the unknown.
  std::optional<Kernel> by_cases(const Expr& f) {
    std::optional<Expr> condition;
    visit(f, [&](const Expr& node) {
      if (!condition && node.op() == Op::Select && uses(node) && !uses(node.arg(0))) condition = node.arg(0);
      return !condition && node.op() != Op::Sum;
    });
    if (!condition) return std::nullopt;
    const auto side = [&](double truth) { return kernel(replaced(f, *condition, truth)); };
    const auto yes = side(1);
    const auto no = yes ? side(0) : std::nullopt;
    if (!no) return std::nullopt;
    return combine(*yes, *no, [&](const Expr& a, const Expr& b) { return select(*condition, a, b); });
  }

  const Expr& leaf_;
  NodeMemo<bool> uses_;
  /// A failing match could otherwise retry shared parts exponentially often.
  int steps_left_ = 3000;
};

}  // namespace

bool Kernel::has_only(std::initializer_list<Term> terms) const {
  return std::all_of(kTerms.begin() + 1, kTerms.end(), [&](Term term) {
    return std::find(terms.begin(), terms.end(), term) != terms.end() || is_zero(this->*term);
  });
}

Expr Kernel::at(const Expr& x) const {
  return constant + weigh(linear, x) + weigh(square, x * x) + weigh(reciprocal, 1.0 / x) +
         weigh(log, bayes::log(x)) + weigh(log1m, bayes::log1m(x));
}

std::optional<Kernel> match_kernel(const Expr& log_likelihood, const Expr& leaf) {
  return Matcher(leaf).kernel(log_likelihood);
}

std::optional<Monomial> match_monomial(const Expr& formula, const Expr& leaf) {
  return Matcher(leaf).monomial(formula);
}

}  // namespace bayes
