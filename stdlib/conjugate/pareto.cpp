// A Pareto prior with a likelihood x^-n above the largest observation: the upper end of uniform data.

#include "stdlib/conjugate/rule.h"

namespace bayes {
namespace {

std::optional<Update> update(const Distribution& prior, const Kernel& likelihood) {
  if (!likelihood.has_only({&Kernel::log}) || likelihood.log.bounds().upper > 0) return std::nullopt;
  const Expr& minimum = prior.args[0];
  const Expr& shape = prior.args[1];
  const Expr count = -likelihood.log;
  const Expr least = max(minimum, likelihood.lower);
  return Update{make("Pareto", {least, shape + count}),
                shape * log(minimum / least) - count * log(least) - log1p(count / shape)};
}

std::optional<Distribution> predictive(const Distribution& parent, const Distribution& child,
                                       const Expr& leaf) {
  if (!child.is("Uniform") || !child.args[0].is(0) || !same(child.args[1], leaf)) return std::nullopt;
  return make("Mixture", {parent.args[1], 1.0}, {make("Uniform", {0.0, parent.args[0]}), parent});
}

}  // namespace

extern constinit const ConjugateRule kParetoRule{"Pareto", update, predictive, true};

}  // namespace bayes
