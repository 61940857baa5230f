#pragma once

#include "stdlib/conjugate/kernel.h"
#include "stdlib/distributions/distribution.h"

namespace bayes {

struct Update {
  Distribution posterior;
  /// The log of the integral of prior times likelihood, without the kernel's constant.
  Expr log_mass;
};

/// What one family of priors knows about the likelihoods that keep it in the family.
struct ConjugateRule {
  std::string_view family;
  std::optional<Update> (*update)(const Distribution& prior, const Kernel& likelihood);
  /// The distribution of a child once its parent, the variable `leaf`, is integrated out. May be null.
  std::optional<Distribution> (*predictive)(const Distribution& parent, const Distribution& child,
                                            const Expr& leaf);
  /// Whether `update` allows for the kernel's `lower`.
  bool takes_lower_bound = false;
};

/// Whether some rule takes this prior, so that matching its likelihood is worth the time.
bool has_conjugate_rule(const Distribution& prior);
std::optional<Update> conjugate_update(const Distribution& prior, const Kernel& likelihood);
std::optional<Distribution> conjugate_predictive(const Distribution& parent, const Distribution& child,
                                                 const Expr& leaf);

/// If argument `index` is c * x^power and no other uses x, returns c.
std::optional<Expr> coefficient_in(const Distribution& child, std::size_t index, const Expr& leaf,
                                   double power);

}  // namespace bayes
