#include "runtime/repeat/switches.h"

#include <utility>
#include "runtime/question/statistic.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

/// A quantile lies above a limit just when too little lies below that, and one probability costs far less.
std::optional<Expr> by_probability(const Expr& comparison, bool is_above) {
  const Expr& quantile = comparison.arg(is_above ? 1 : 0);
  const Expr& limit = comparison.arg(is_above ? 0 : 1);
  const Statistic* statistic = Statistic::called_by(quantile);
  if (statistic == nullptr || !statistic->cdf()) return std::nullopt;
  std::vector<Expr> args(quantile.args().begin(), quantile.args().end());
  const Expr share = std::exchange(args.back(), limit);
  if (!share.is_constant() || !(share.value() > 0 && share.value() < 1)) return std::nullopt;
  const Expr below = call(statistic->cdf(), std::move(args));
  return is_above ? with_args(comparison, {below, share}) : with_args(comparison, {share, below});
}

}  // namespace

Expr with_plain_switches(const Expr& quantity) {
  return rewrite(quantity, [](const Expr& x) -> std::optional<Expr> {
    if (!is_order(x) || x.size() > 1) return std::nullopt;
    const bool is_above = x.arg(0).is_constant();
    const Expr& corner = x.arg(is_above ? 1 : 0);
    if (!x.arg(is_above ? 0 : 1).is_constant()) return std::nullopt;
    if (!is_corner(corner)) return by_probability(x, is_above);
    const auto side = [&](const Expr& value) {
      return with_plain_switches(is_above ? with_args(x, {x.arg(0), value})
                                          : with_args(x, {value, x.arg(1)}));
    };
    const Expr first = side(corner.arg(0));
    const Expr second = side(corner.op() == Op::Abs ? -corner.arg(0) : corner.arg(1));
    return is_above == (corner.op() != Op::Min) ? either(first, second) : both(first, second);
  });
}

std::optional<std::vector<Expr>> switches_of(const Expr& quantity, VarId id) {
  std::vector<Expr> switches;
  bool stepwise = true;
  visit(quantity, [&](const Expr& node) {
    if (!depends_on(node, id)) return false;
    const bool is_switch = is_order(node) && node.size() == 1;
    if (is_switch) switches.push_back(node);
    stepwise = stepwise && node.op() != Op::Variable;
    return stepwise && !is_switch;
  });
  return stepwise ? std::optional(switches) : std::nullopt;
}

}  // namespace bayes
