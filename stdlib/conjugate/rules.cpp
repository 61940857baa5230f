#include "stdlib/conjugate/rule.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/listed.h"

namespace bayes {

// Each is defined in the file of its name.
constexpr std::array kRules = {
    BAYES_LISTED(ConjugateRule, kBetaRule),     BAYES_LISTED(ConjugateRule, kGammaRule),
    BAYES_LISTED(ConjugateRule, kInvGammaRule), BAYES_LISTED(ConjugateRule, kMixtureRule),
    BAYES_LISTED(ConjugateRule, kNormalRule),   BAYES_LISTED(ConjugateRule, kParetoRule),
    BAYES_LISTED(ConjugateRule, kPointRule),
};

namespace {

/// Special cases go by the general family's name.
Distribution generalised(const Distribution& prior) {
  if (prior.is("Uniform") && prior.args[0].is(0) && prior.args[1].is(1)) return make("Beta", {1.0, 1.0});
  if (prior.is("Exponential")) return make("Gamma", {1.0, prior.args[0]});
  if (prior.is("ChiSquared")) return make("Gamma", {prior.args[0] / 2.0, 0.5});
  return prior;
}

const ConjugateRule* rule_for(const Distribution& prior) {
  const auto* const found =
      std::find_if(kRules.begin(), kRules.end(), [&](const auto* rule) { return prior.is(rule->family); });
  return found == kRules.end() ? nullptr : *found;
}

}  // namespace

bool has_conjugate_rule(const Distribution& prior) { return rule_for(generalised(prior)) != nullptr; }

std::optional<Update> conjugate_update(const Distribution& prior, const Kernel& likelihood) {
  const Distribution general = generalised(prior);
  const ConjugateRule* rule = rule_for(general);
  if (rule == nullptr || (!rule->takes_lower_bound && !likelihood.lower.is(-kInf))) return std::nullopt;
  return rule->update(general, likelihood);
}

std::optional<Distribution> conjugate_predictive(const Distribution& parent, const Distribution& child,
                                                 const Expr& leaf) {
  const Distribution general = generalised(parent);
  const ConjugateRule* rule = rule_for(general);
  return rule != nullptr && rule->predictive != nullptr ? rule->predictive(general, child, leaf)
                                                        : std::nullopt;
}

std::optional<Expr> coefficient_in(const Distribution& child, std::size_t index, const Expr& leaf,
                                   double power) {
  for (std::size_t j = 0; j < child.args.size(); ++j) {
    if (j != index && depends_on(child.args[j], leaf.ids()[0])) return std::nullopt;
  }
  const auto term = match_monomial(child.args[index], leaf);
  return term && term->power == power ? std::optional(term->coefficient) : std::nullopt;
}

}  // namespace bayes
