#include "stdlib/expr/concavity.h"
#include "stdlib/expr/node_memo.h"

namespace bayes {
namespace {

/// What is both is affine.
struct Shape {
  bool is_convex = false;
  bool is_concave = false;

  [[nodiscard]] bool is_affine() const { return is_convex && is_concave; }
  Shape operator-() const { return {is_concave, is_convex}; }
  Shape operator+(Shape other) const {
    return {is_convex && other.is_convex, is_concave && other.is_concave};
  }
};

constexpr Shape kConvex{true, false};
constexpr Shape kConcave{false, true};

Shape scaled(Shape shape, const Expr& constant) {
  return constant.bounds().lower >= 0 ? shape : constant.bounds().upper <= 0 ? -shape : shape + -shape;
}

class Prover {
 public:
  Shape of(const Expr& x) {
    if (x.args().empty()) return {true, true};
    return known_.get(x, [&] { return derive(x); });
  }

 private:
  Shape derive(const Expr& x) {
    const Expr& a = x.arg(0);
    const Expr& last = x.args().back();
    switch (x.op()) {
      case Op::Sum: return of(a);
      case Op::Neg: return -of(a);
      case Op::Add: return of(a) + of(last);
      case Op::Sub: return of(a) + -of(last);
      case Op::Mul:
      case Op::Weigh:
        if (a.is_constant()) return scaled(of(last), a);
        [[fallthrough]];
      case Op::Div: return last.is_constant() ? scaled(of(a), last) : Shape{};
      case Op::Square:
      case Op::Abs: return of(a).is_affine() ? kConvex : Shape{};
      case Op::Exp:
      case Op::Expm1:
      case Op::Softplus:
      case Op::LogAddExp:
      case Op::Max: return of(a) + of(last) + kConvex;
      case Op::Min: return of(a) + of(last) + kConcave;
      case Op::Select: return a.is_constant() ? of(x.arg(1)) + of(last) : Shape{};
      default: return {};
    }
  }

  NodeMemo<Shape> known_;
};

}  // namespace

bool is_concave(const Expr& x) { return Prover().of(x).is_concave; }

}  // namespace bayes
