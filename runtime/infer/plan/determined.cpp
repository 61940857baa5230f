// An observed total of counts leaves one of them nothing to be summed over.

#include "runtime/infer/plan/elimination.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

/// The whole number that an equality makes of the count, in terms of other unknowns.
std::optional<Expr> value_forced_by(const Expr& condition, const Expr& count) {
  if (condition.op() != Op::Equal || !count.bounds().integer) return std::nullopt;
  const auto line = affine_in(condition.arg(0) - condition.arg(1), count.ids()[0]);
  if (!line || !abs(line->slope).is(1) || !line->offset.bounds().integer || line->offset.is_constant())
    return std::nullopt;
  return -line->slope * line->offset;
}

Elimination with_value(Factors factors, std::size_t equality, const Expr& count, const Expr& value) {
  const VarId id = count.ids()[0];
  const auto rewritten = [id, value](const Expr& x) { return substitute(x, id, value); };
  factors[equality] = Factor::requiring(
      both(less_equal(count.bounds().lower, value), less_equal(value, count.bounds().upper)));
  for (Factor& factor : factors) {
    if (contains(factor.variables(), id)) factor = factor.map(rewritten);
  }
  return {{{id},
           [rewritten](Scene& scene, std::span<const Expr>) { scene.transform(rewritten); },
           "determined",
           "an equality fixes it, given the other counts"},
          std::move(factors)};
}

}  // namespace

std::optional<Elimination> eliminate_determined(const Factors& factors) {
  for (std::size_t f = 0; f < factors.size(); ++f) {
    const std::vector<Expr>& conditions = factors[f].conditions;
    if (factors[f].source || conditions.size() != 1 || !factors[f].log_density.is(0)) continue;
    // The count with the most values is the one best left out of the sum.
    std::vector<Expr> counts = leaves_of(conditions);
    std::ranges::stable_sort(counts, {}, [](const Expr& x) { return x.bounds().lower - x.bounds().upper; });
    for (const Expr& count : counts) {
      if (const auto value = value_forced_by(conditions[0], count))
        return with_value(factors, f, count, *value);
    }
  }
  return std::nullopt;
}

}  // namespace bayes
