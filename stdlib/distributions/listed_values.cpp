#include "stdlib/distributions/listed_values.h"

#include "stdlib/distributions/family.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {

std::optional<Expr> listed_values(const Distribution& law) {
  if (!law.is("Categorical")) return std::nullopt;
  const std::vector<Expr> points = law.family->points(law);
  const bool is_known = std::ranges::all_of(points, [](const Expr& x) { return x.op() == Op::Constant; });
  return is_known ? std::optional(stack(points)) : std::nullopt;
}

}  // namespace bayes
