#include "runtime/eval/support.h"

#include <fmt/core.h>

#include "lang/suggest.h"

namespace bayes::eval {
namespace {

Refusal explain(const Entry& entry, const Observation& seen, std::size_t row, const Bounds& support,
                const Array& spelling) {
  const std::string name = entry.variable->element_name(seen.ids[row] - entry.variable->first);
  const std::string value = spelling.spell(seen.value.value(row));
  const bool valued = seen.kind == Observation::Kind::Value;
  if (entry.value.words) {
    return Refusal(fmt::format("`{}` can never be \"{}\"", name, value),
                   lang::suggestion(value, *entry.value.words->list(), "its values are"));
  }
  if (!valued && seen.lower.value(row) >= seen.upper.value(row)) {
    return Refusal(fmt::format("the bounds on `{}` leave no room, so this is impossible", name),
                   "the lower bound must be below the upper; observe an exact value with `=`");
  }
  return Refusal(
      fmt::format("it is impossible for `{}` to {}", name,
                  valued ? "be " + value : "lie within these bounds"),
      fmt::format("under the model it is a {}number from {} to {}: check the data and the distribution",
                  support.integer ? "whole " : "", spell(support.lower), spell(support.upper)));
}

bool is_possible(const Observation& seen, std::size_t row, const Bounds& support, bool has_atoms) {
  if (seen.kind == Observation::Kind::Value) {
    const double x = seen.value.value(row);
    return std::isfinite(x) && x >= support.lower && x <= support.upper &&
           (!support.integer || x == std::floor(x));
  }
  const double from = seen.lower.value(row);
  const double to = seen.upper.value(row);
  return from < to && from < support.upper && (to > support.lower || (to == support.lower && has_atoms));
}

}  // namespace

std::optional<Refusal> outside_support(const Entry& entry, const Observation& seen, const Array& spelling) {
  const Distribution& distribution = entry.variable->distribution;
  const Bounds& bounds = entry.value.expr.bounds();
  const Support ends =
      distribution.joint_size() > 0 ? Support{bounds.lower, bounds.upper} : distribution.support();
  const Expr lowest = ends.lower.is_constant() ? ends.lower : Expr(bounds.lower);
  const Expr highest = ends.upper.is_constant() ? ends.upper : Expr(bounds.upper);
  const Bounds& data = seen.value.bounds();
  const bool all_inside =
      data.finite() && data.lower >= lowest.bounds().upper && data.upper <= highest.bounds().lower;
  if (seen.kind == Observation::Kind::Value && all_inside && (data.integer || !bounds.integer))
    return std::nullopt;
  const bool has_atoms = distribution.has_atoms();
  for (std::size_t row = 0; row < seen.ids.size(); ++row) {
    const std::size_t element = seen.ids[row] - entry.variable->first;
    const Bounds support{lowest.value(element), highest.value(element), false, false, bounds.integer};
    if (!is_possible(seen, row, support, has_atoms)) return explain(entry, seen, row, support, spelling);
  }
  return std::nullopt;
}

}  // namespace bayes::eval
