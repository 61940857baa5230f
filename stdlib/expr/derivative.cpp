
#include "stdlib/expr/node.h"
#include "stdlib/expr/node_memo.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/math/special.h"

namespace bayes {
namespace {

/// The derivatives of lgamma.
class Polygamma : public Function {
 public:
  explicit Polygamma(int order) : order_(order) {}
  [[nodiscard]] Estimate at(std::span<const double> args) const override {
    const double value = order_ == 0 ? digamma(args[0]) : trigamma(args[0]);
    return {value, 8 * kEpsilon * std::max(1.0, std::abs(value))};
  }

 private:
  int order_;
};

const std::shared_ptr<const Function>& polygamma(int order) {
  static const std::shared_ptr<const Function> first = std::make_shared<Polygamma>(0);
  static const std::shared_ptr<const Function> second = std::make_shared<Polygamma>(1);
  return order == 0 ? first : second;
}

Expr call_slope(const Expr& x, std::size_t j) {
  if (x.function() == polygamma(0)) return call(polygamma(1), {x.arg(0)});
  if (const auto exact = x.function()->slope(x)) return *exact;
  const Expr& at = x.arg(j);
  const Expr step = at.bounds().positive() ? 1e-4 * at : 1e-4 * (1e-2 + abs(at));
  const auto moved = [&](double steps) {
    std::vector<Expr> args(x.args().begin(), x.args().end());
    args[j] = at + steps * step;
    return with_args(x, args);
  };
  return (8.0 * (moved(1) - moved(-1)) - (moved(2) - moved(-2))) / (12.0 * step);
}

/// The derivative of an operator by its operand j.
Expr slope(const Expr& x, std::size_t j) {
  if (x.op() == Op::Call) return call_slope(x, j);
  const Expr& a = x.arg(0);
  const Expr& b = x.args().back();
  const auto psi = [](const Expr& at) { return call(polygamma(0), {at}); };
  switch (x.op()) {
    case Op::Neg: return -1.0;
    case Op::Square: return 2.0 * a;
    case Op::Sqrt: return 0.5 / x;
    case Op::Exp: return x;
    case Op::Log: return 1.0 / a;
    case Op::Log1p: return 1.0 / (1.0 + a);
    case Op::Expm1: return exp(a);
    case Op::Abs: return select(less(a, 0.0), -1.0, 1.0);
    case Op::Sin: return cos(a);
    case Op::Cos: return -sin(a);
    case Op::Lgamma: return psi(a);
    case Op::Logistic: return x * logistic(-a);
    case Op::Softplus: return logistic(a);
    case Op::Log1mexp: return -1.0 / expm1(-a);
    case Op::Add: return 1.0;
    case Op::Sub: return j == 0 ? 1.0 : -1.0;
    case Op::Mul:
    case Op::Weigh: return j == 0 ? b : a;
    case Op::Div: return j == 0 ? 1.0 / b : -(x / b);
    case Op::Pow: return j == 0 ? b * pow(a, b - 1.0) : weigh(x, log(a));
    case Op::Min: return j == 0 ? less_equal(a, b) : less(b, a);
    case Op::Max: return j == 0 ? less_equal(b, a) : less(a, b);
    case Op::LogAddExp: return logistic(j == 0 ? a - b : b - a);
    case Op::LogRising: return j == 0 ? psi(a + b) - psi(a) : psi(a + b);
    case Op::Deviance: return j == 0 ? log(a / b) : (b - a) / b;
    default: return 0.0;
  }
}

class Differentiator {
 public:
  Differentiator(VarId lowest, VarId highest, std::function<Expr(const Expr&)> of_leaf)
      : lowest_(lowest), highest_(highest), of_leaf_(std::move(of_leaf)) {}

  Expr of(const Expr& x) {
    if (x.node().highest < lowest_ || x.node().lowest > highest_) return 0.0;
    if (x.op() == Op::Variable) return of_leaf_(x);
    return done_.get(x, [&] { return of_operator(x); });
  }

 private:
  Expr of_operator(const Expr& x) {
    if (x.op() == Op::Select) return select(x.arg(0), of(x.arg(1)), of(x.arg(2)));
    if (x.op() == Op::Sum) return with_args(x, {of(x.arg(0))});

    Expr total = 0.0;
    for (std::size_t j = 0; j < x.args().size(); ++j) {
      const Expr inner = of(x.arg(j));
      if (inner.is(0)) continue;
      const Expr outer = slope(x, j);
      if (!outer.is(0)) total = total + (x.op() == Op::Weigh && j == 1 ? weigh(outer, inner) : outer * inner);
    }
    return total;
  }

  VarId lowest_;
  VarId highest_;
  std::function<Expr(const Expr&)> of_leaf_;
  NodeMemo<Expr> done_;
};

}  // namespace

Expr derivative(const Expr& x, VarId id) {
  const auto of_leaf = [id](const Expr& leaf) {
    std::vector<double> is_target(leaf.size());
    for (std::size_t i = 0; i < leaf.size(); ++i) is_target[i] = leaf.ids()[i] == id ? 1 : 0;
    return Expr::column(std::move(is_target));
  };
  return Differentiator(id, id, of_leaf).of(x);
}

Expr derivative(const Expr& x, const Expr& leaf) {
  const auto of_leaf = [&](const Expr& other) { return Expr(same(other, leaf) ? 1.0 : 0.0); };
  return Differentiator(leaf.ids().min(), leaf.ids().max(), of_leaf).of(x);
}

}  // namespace bayes
