#include "runtime/question/independent_terms.h"

#include "runtime/question/graph.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

using Kind = Question::Kind;

/// Whether the formula is arithmetic on two independent parts, or on such a formula and a constant.
bool splits(const Model& model, const Expr& x) {
  if (x.op() < Op::Add || x.op() > Op::Div) return false;
  const Expr& a = x.arg(0);
  const Expr& b = x.arg(1);
  if (a.is_constant()) return x.op() != Op::Div && splits(model, b);
  if (b.is_constant()) return splits(model, a);
  // With one sign, a moment that is infinite for a factor is infinite for the product.
  const bool is_sum = x.op() == Op::Add || x.op() == Op::Sub;
  return (is_sum || (a.bounds().positive() && b.bounds().positive())) &&
         connected(model, variables_of(a), {&b, 1}).empty();
}

}  // namespace

std::optional<Expr> from_independent_terms(const Model& model, const Question& question,
                                           const std::function<Expr(const Question&)>& ask) {
  const Kind kind = question.kind;
  const Expr& x = question.subject;
  if ((kind != Kind::Mean && kind != Kind::Variance && kind != Kind::Sd) || !question.condition.is(1) ||
      !splits(model, x))
    return std::nullopt;
  const auto mean = [&](const Expr& q) { return q.is_constant() ? q : ask({Kind::Mean, q}); };
  const auto variance = [&](const Expr& q) { return q.is_constant() ? 0.0 : ask({Kind::Variance, q}); };
  if (kind == Kind::Sd) return sqrt(variance(x));
  const Expr& a = x.arg(0);
  const Expr b = x.op() == Op::Div ? 1.0 / x.arg(1) : x.arg(1);
  if (x.op() == Op::Add || x.op() == Op::Sub)
    return kind == Kind::Mean ? with_args(x, {mean(a), mean(b)}) : variance(a) + variance(b);
  if (kind == Kind::Mean) return mean(a) * mean(b);
  const Expr of_a = variance(a);
  const Expr of_b = variance(b);
  return weigh(of_a, of_b + square(mean(b))) + weigh(of_b, square(mean(a)));
}

}  // namespace bayes
