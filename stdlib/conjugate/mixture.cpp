// A mixture of conjugate priors: each part is updated, and its weight is multiplied by its evidence.

#include "stdlib/conjugate/rule.h"

namespace bayes {
namespace {

std::optional<Update> update(const Distribution& prior, const Kernel& likelihood) {
  Update mixed{prior, -kInf};
  for (std::size_t i = 0; i < prior.parts.size(); ++i) {
    auto part = conjugate_update(prior.parts[i], likelihood);
    if (!part) return std::nullopt;
    mixed.posterior.parts[i] = std::move(part->posterior);
    mixed.posterior.args[i] = log(prior.args[i]) + part->log_mass;
    mixed.log_mass = log_add_exp(mixed.log_mass, mixed.posterior.args[i]);
  }
  for (Expr& weight : mixed.posterior.args) weight = exp(weight - mixed.log_mass);
  mixed.log_mass = mixed.log_mass - log(add_all(prior.args));
  return mixed;
}

std::optional<Distribution> predictive(const Distribution& parent, const Distribution& child,
                                       const Expr& leaf) {
  Distribution mixed = parent;
  for (Distribution& part : mixed.parts) {
    auto compound = conjugate_predictive(part, child, leaf);
    if (!compound) return std::nullopt;
    part = std::move(*compound);
  }
  return mixed;
}

}  // namespace

extern constinit const ConjugateRule kMixtureRule{"Mixture", update, predictive, true};

}  // namespace bayes
