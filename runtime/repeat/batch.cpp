#include "runtime/repeat/batch.h"

#include "runtime/question/statistic.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

/// Two sides that differ by no more than rounding are equal, as in P(b > a) > 0.5 for equal counts.
constexpr double kRounding = 1e-12;
/// What no error records: that decimals such as 0.35 - 0.4 are not exact to begin with.
constexpr double kDecimalRounding = 2e-14;

bool is_certainly(Estimate x, bool truth) { return x.error == 0 && (x.value != 0) == truth; }

Estimate decide(Op op, Estimate a, Estimate b, Estimate c) {
  Estimate result{compute(op, a.value, b.value, c.value), 0,
                  std::max({a.dimension, b.dimension, c.dimension})};
  const double error = a.error + b.error;
  switch (op) {
    case Op::Not: result.error = a.error; break;
    case Op::And:
    case Op::Or: {
      const bool settled = is_certainly(a, op == Op::Or) || is_certainly(b, op == Op::Or);
      result.error = settled || error == 0 ? 0 : 1;
      break;
    }
    case Op::Select:
      result.error =
          a.error > 0 ? std::abs(b.value - c.value) + b.error + c.error : (a.value != 0 ? b : c).error;
      break;
    default:
      const bool is_whole = a.value == std::floor(a.value) && b.value == std::floor(b.value);
      const double slack = error + (is_whole ? 0 : kDecimalRounding * std::abs(a.value));
      if (slack == 0 || !(std::abs(a.value - b.value) <= slack) || std::isinf(a.value - b.value)) break;
      if (std::abs(a.value - b.value) <= kRounding * std::abs(a.value) || error <= kRounding) {
        result.value = op == Op::Less ? 0 : 1;
      } else {
        result.error = 1;
      }
  }
  return result;
}

bool decides(Op op) { return op == Op::Not || (op >= Op::Less && op <= Op::Select); }

bool has_vectors(const Expr& x) {
  bool found = false;
  visit(x, [&](const Expr& node) { return !(found = found || node.size() != 1); });
  return found;
}

}  // namespace

Expr exact(const Expr& constant) {
  if (constant.op() == Op::Constant)
    return constant.estimate().error == 0 ? constant : Expr(constant.value());
  return constant.errors().empty()
             ? constant
             : Expr::column(std::vector(constant.values().begin(), constant.values().end()));
}

Batch batch_of(const Axes& axes, std::span<const std::size_t> sets) {
  Batch batch(sets.size());
  std::size_t run = 1;
  for (const DataAxis& axis : axes) {
    std::vector<double> column;
    for (const std::size_t number : sets) column.push_back(axis.values[number / run % axis.values.size()]);
    batch.set(axis.id, Expr::column(std::move(column)));
    run *= axis.values.size();
  }
  return batch;
}

Expr Batch::evaluate(const Expr& x) {
  evaluated_.push_back(x);
  if (sets_ == 1 || !has_vectors(x)) return fold(x);
  // The formula has rows of its own, so the sets must take turns.
  const std::vector<VarId> ids = variables_of(x);
  std::vector<Estimate> values(sets_);
  for (std::size_t i = 0; i < sets_; ++i) {
    Batch one(1);
    for (const VarId id : ids) one.set(id, columns_.at(id).row(i));
    values[i] = one.fold(x).estimate();
  }
  return Expr::column(values);
}

Expr Batch::fold(const Expr& x) {
  if (x.is_constant()) return x;
  if (x.op() == Op::Variable && x.size() == 1) return columns_.at(x.ids()[0]);
  if (const auto found = known_.find(x.hash()); found != known_.end()) return found->second;
  std::vector<Expr> args;
  std::size_t rows = x.size();
  for (const Expr& arg : x.args()) {
    args.push_back(fold(arg));
    rows = std::max(rows, args.back().size());
  }
  // Generated data are exact by definition. Carrying their rounding would cost two analyses for each value.
  const Statistic* statistic = Statistic::called_by(x);
  for (std::size_t j = 0; statistic != nullptr && j < statistic->analysis().data().size(); ++j)
    args[j] = exact(args[j]);
  if (x.op() != Op::Variable && !decides(x.op())) return known_[x.hash()] = with_args(x, args);
  std::vector<Estimate> values(rows);
  for (std::size_t i = 0; i < rows; ++i) {
    const auto operand = [&](std::size_t j) { return j < args.size() ? args[j].estimate(i) : Estimate{}; };
    values[i] = x.op() == Op::Variable ? columns_.at(x.ids()[i]).estimate()
                                       : decide(x.op(), operand(0), operand(1), operand(2));
  }
  return known_[x.hash()] = Expr::column(values);
}

}  // namespace bayes
