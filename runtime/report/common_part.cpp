#include "runtime/report/common_part.h"

#include <algorithm>

#include "stdlib/expr/combination.h"

namespace bayes {

CommonPart split_common_part(std::span<const Expr> formulas) {
  std::vector<Combination> sums(formulas.size());
  for (std::size_t i = 0; i < formulas.size(); ++i) sums[i].add(formulas[i]);
  Combination shared;
  for (const Combination::Term& term : std::vector(sums.front().terms)) {
    const auto is_term = [&](const Combination::Term& other) {
      return term.coefficient.value == other.coefficient.value && same(term.atom, other.atom);
    };
    if (!std::ranges::all_of(sums, [&](const auto& sum) { return std::ranges::any_of(sum.terms, is_term); }))
      continue;
    for (Combination& sum : sums) std::erase_if(sum.terms, is_term);
    shared.terms.push_back(term);
  }
  if (shared.terms.empty()) return {0.0, {formulas.begin(), formulas.end()}};
  CommonPart split{shared.formula(), {}};
  for (const Combination& sum : sums) split.remainders.push_back(sum.formula());
  return split;
}

}  // namespace bayes
