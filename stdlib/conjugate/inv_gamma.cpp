// An inverse gamma prior with a likelihood x^-k exp(-s / x): a normal variance, or an exponential mean.

#include "stdlib/conjugate/rule.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

/// The reciprocal of the unknown is gamma, with the scale as its rate.
std::optional<Update> update(const Distribution& prior, const Kernel& likelihood) {
  if (!likelihood.has_only({&Kernel::log, &Kernel::reciprocal})) return std::nullopt;
  auto gamma =
      conjugate_update(make("Gamma", prior.args), {.linear = likelihood.reciprocal, .log = -likelihood.log});
  if (gamma) gamma->posterior = make("InvGamma", gamma->posterior.args);
  return gamma;
}

std::optional<Distribution> predictive(const Distribution& parent, const Distribution& child,
                                       const Expr& leaf) {
  const Distribution flipped =
      child.map([&](const Expr& arg) { return substitute(arg, leaf.ids()[0], 1.0 / leaf); });
  return conjugate_predictive(make("Gamma", parent.args), flipped, leaf);
}

}  // namespace

extern constinit const ConjugateRule kInvGammaRule{"InvGamma", update, predictive};

}  // namespace bayes
