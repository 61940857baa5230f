#include "stdlib/expr/implied_orders.h"

#include <algorithm>
#include <utility>

#include "stdlib/expr/patterns.h"

namespace bayes {
namespace {

constexpr std::size_t kMostConditions = 100;

bool follows(const Expr& order, std::span<const Expr> others) {
  const auto completes = [&](const Expr& first, const Expr& second) {
    return is_order(second) && same(second.arg(0), first.arg(1)) && same(second.arg(1), order.arg(1)) &&
           (order.op() == Op::LessEqual || first.op() == Op::Less || second.op() == Op::Less);
  };
  return std::ranges::any_of(others, [&](const Expr& first) {
    return same(first, order) ||
           (is_order(first) && same(first.arg(0), order.arg(0)) &&
            std::ranges::any_of(others, [&](const Expr& second) { return completes(first, second); }));
  });
}

}  // namespace

std::vector<Expr> without_implied_orders(std::vector<Expr> conditions) {
  if (conditions.size() > kMostConditions) return conditions;
  for (Expr& condition : conditions) {
    const Expr own = std::exchange(condition, 1.0);
    if (!is_order(own) || !follows(own, conditions)) condition = own;
  }
  std::erase_if(conditions, [](const Expr& condition) { return condition.is(1); });
  return conditions;
}

}  // namespace bayes
