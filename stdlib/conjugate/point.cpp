// A point mass is its own posterior. It matters as the spike of a mixture.

#include "stdlib/conjugate/rule.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

std::optional<Update> update(const Distribution& prior, const Kernel& likelihood) {
  Kernel varying = likelihood;
  varying.constant = 0.0;
  return Update{prior, varying.at(prior.args[0])};
}

std::optional<Distribution> predictive(const Distribution& parent, const Distribution& child,
                                       const Expr& leaf) {
  return child.map([&](const Expr& arg) { return substitute(arg, leaf.ids()[0], parent.args[0]); });
}

}  // namespace

extern constinit const ConjugateRule kPointRule{"Point", update, predictive};

}  // namespace bayes
