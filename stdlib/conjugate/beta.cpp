// A beta prior with a likelihood p^s (1 - p)^f: Bernoulli, binomial, geometric and negative binomial data.

#include "stdlib/conjugate/rule.h"

namespace bayes {
namespace {

std::optional<Update> update(const Distribution& prior, const Kernel& likelihood) {
  if (!likelihood.has_only({&Kernel::log, &Kernel::log1m})) return std::nullopt;
  const Expr& a = prior.args[0];
  const Expr& b = prior.args[1];
  const Expr& successes = likelihood.log;
  const Expr& failures = likelihood.log1m;
  return Update{make("Beta", {a + successes, b + failures}),
                log_rising(a, successes) + log_rising(b, failures) - log_rising(a + b, successes + failures)};
}

std::optional<Distribution> predictive(const Distribution& parent, const Distribution& child,
                                       const Expr& leaf) {
  const Expr& a = parent.args[0];
  const Expr& b = parent.args[1];
  const auto scale =
      child.args.empty() ? std::nullopt : coefficient_in(child, child.args.size() - 1, leaf, 1);
  if (!scale || !scale->is(1)) return std::nullopt;
  if (child.is("Bernoulli")) return make("Bernoulli", {a / (a + b)});
  if (child.is("Binomial")) return make("BetaBinomial", {child.args[0], a, b});
  if (child.is("Geometric")) return make("BetaNegBinomial", {1.0, a, b});
  if (child.is("NegBinomial")) return make("BetaNegBinomial", {child.args[0], a, b});
  return std::nullopt;
}

}  // namespace

extern constinit const ConjugateRule kBetaRule{"Beta", update, predictive};

}  // namespace bayes
