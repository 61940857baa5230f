#include "runtime/infer/graph/reduction.h"

#include "stdlib/expr/rewrite.h"

namespace bayes {

std::optional<Expr> Reduction::translate(const Expr& formula) const {
  Expr result = formula;
  for (const Removed& gone : removed) {
    if (!gone.variable->is_in(result)) continue;
    if (!gone.value) return std::nullopt;
    result = substitute(result, [&](VarId id) {
      return gone.variable->owns(id) ? std::optional(gone.value->row(id - gone.variable->first))
                                     : std::nullopt;
    });
  }
  return result;
}

std::optional<Reduction> reduced(const Model& model) {
  std::optional<Reduction> result;
  for (const auto rule : {by_total, by_thinning, by_two_classes}) {
    while (auto step = rule(result ? result->model : model)) {
      if (!result) result.emplace();
      result->model = std::move(step->model);
      result->changes_likelihood = result->changes_likelihood || step->changes_likelihood;
      for (Reduction::Removed& gone : step->removed) {
        std::erase(result->model.variables, gone.variable);
        result->removed.push_back(std::move(gone));
      }
    }
  }
  return result;
}

}  // namespace bayes
