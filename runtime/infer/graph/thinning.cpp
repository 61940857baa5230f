// Counts that are seen only through a binomial share.

#include "runtime/infer/graph/reduction.h"
#include "stdlib/distributions/binomial_share.h"

namespace bayes {
namespace {

bool is_share_of_a_vector(const Variable& variable) {
  const Distribution& law = variable.distribution;
  return variable.size > 1 && law.is("Binomial") && law.args[0].op() == Op::Variable;
}

}  // namespace

std::optional<Reduction> by_thinning(const Model& model) {
  // A power on the likelihood acts on the share given its count.
  if (model.likelihood_power != 1 || model.prior_power != 1) return std::nullopt;
  for (const auto& share : model.variables) {
    if (!is_share_of_a_vector(*share) || !model.observes(*share)) continue;
    const std::vector<Expr>& args = share->distribution.args;
    const auto& count = model.variables[model.position_of(args[0].ids().min())];
    // A count that the rows share ties them together.
    const bool is_row_by_row = same(args[0], count->expr()) && count->size == share->size;
    const auto law = is_row_by_row ? passing(count->distribution, args[1]) : std::nullopt;
    if (!law || law->is_constant()) continue;
    Model reduced = model;
    Variable seen = *share;
    seen.distribution = *law;
    reduced.variables[reduced.position_of(share->first)] = std::make_shared<const Variable>(std::move(seen));
    if (reduced.uses(*count)) continue;
    Variable missed = *count;
    missed.name = "(" + count->name + " - " + share->name + ")";
    missed.first = reduced.next_id();
    missed.distribution = failing(count->distribution, args[1], share->expr());
    const Expr value = share->expr() + missed.expr();
    reduced.variables.push_back(std::make_shared<const Variable>(std::move(missed)));
    return Reduction{std::move(reduced), {{count, value}}, true};
  }
  return std::nullopt;
}

}  // namespace bayes
