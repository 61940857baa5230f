#include "stdlib/expr/zeros.h"

#include <numbers>

#include "stdlib/expr/node_memo.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

/// Whether a node may hold still while the variables under it move.
bool may_rest(const Expr& x) {
  if (x.is_constant()) return false;
  const Op op = x.op();
  // A cdf is flat beyond the corners at the ends of its support.
  if (op == Op::Call && !x.function()->kinks(x.args()).empty()) return true;
  if (op == Op::Variable || op == Op::Call) return x.bounds().integer || x.bounds().has_atoms;
  return x.bounds().integer || is_corner(x) || (op == Op::Select && !x.arg(0).is_constant());
}

bool share_variables(const Expr& a, const Expr& b) { return depends_on_any(a, variables_of(b)); }

class Zeros {
 public:
  bool is_diffuse(const Expr& x) {
    return !x.is_constant() &&
           diffuse_.get(x, [&] { return !any_node(x, may_rest) || is_diffuse_by_parts(x); });
  }

  Expr event(const Expr& x) {
    if (x.bounds().positive() || x.bounds().negative()) return 0.0;
    return events_.get(x, [&] { return event_by_operator(x); });
  }

 private:
  bool is_diffuse_by_parts(const Expr& x) {
    if (x.args().empty() || x.bounds().integer) return false;
    const Expr& a = x.arg(0);
    const Expr& b = x.args().back();
    switch (x.op()) {
      case Op::Add:
      case Op::Sub: return (is_diffuse(a) || is_diffuse(b)) && !share_variables(a, b);
      case Op::Mul:
      case Op::Div: return (is_diffuse(a) || is_diffuse(b)) && event(x).is(0) && !share_variables(a, b);
      case Op::Min:
      case Op::Max: return is_diffuse(a) && is_diffuse(b);
      case Op::Select: return is_diffuse(x.arg(1)) && is_diffuse(b);
      case Op::Sum:
      case Op::Call: return false;
      default: return x.args().size() == 1 && is_diffuse(a);
    }
  }

  Expr event_by_operator(const Expr& x) {
    if (x.bounds().boolean()) return negation(x);
    switch (x.op()) {
      case Op::Mul:
      case Op::Weigh: return either(event(x.arg(0)), event(x.arg(1)));
      case Op::Div:
      case Op::Neg:
      case Op::Abs:
      case Op::Square:
      case Op::Sqrt: return event(x.arg(0));
      case Op::Floor: return both(less_equal(0.0, x.arg(0)), less(x.arg(0), 1.0));
      case Op::Round: return less_equal(abs(x.arg(0)), 0.5);
      case Op::Select: return select(x.arg(0), event(x.arg(1)), event(x.arg(2)));
      case Op::Min:
      case Op::Max:
        if (const Expr* clipped = clipped_at_zero(x))
          return less_equal((x.op() == Op::Max ? 1.0 : -1.0) * *clipped, 0.0);
        break;
      default: break;
    }
    return is_diffuse(x) ? 0.0 : equal(x, 0.0);
  }

  NodeMemo<bool> diffuse_;
  NodeMemo<Expr> events_;
};

}  // namespace

bool is_diffuse(const Expr& x) { return Zeros().is_diffuse(x); }

Expr zero_event(const Expr& x) { return Zeros().event(x); }

double arbitrary_value(const Expr& leaf) {
  const Bounds& bounds = leaf.bounds();
  const double share = 0.1 + 0.8 * std::fmod(std::sqrt(leaf.ids()[0] + std::numbers::pi), 1.0);
  if (bounds.bounded()) return std::lerp(bounds.lower, bounds.upper, share);
  return bounds.lower > -kInf ? bounds.lower + share : bounds.upper < kInf ? bounds.upper - share : share;
}

}  // namespace bayes
