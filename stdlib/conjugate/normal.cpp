// A normal prior with a likelihood that is quadratic in logarithms. The planner solves whole blocks of
// normal variables by linear algebra, so the update here serves the parts of mixtures.

#include "stdlib/conjugate/rule.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

std::optional<Update> update(const Distribution& prior, const Kernel& likelihood) {
  if (!likelihood.has_only({&Kernel::linear, &Kernel::square})) return std::nullopt;
  const Expr& mean = prior.args[0];
  const Expr variance = square(prior.args[1]);
  const Expr gain = -2.0 * likelihood.square * variance;
  const Expr slope = likelihood.linear + 2.0 * likelihood.square * mean;
  const Expr shift = slope * variance / (1.0 + gain);
  return Update{make("Normal", {mean + shift, prior.args[1] / sqrt(1.0 + gain)}),
                (likelihood.linear + likelihood.square * mean) * mean + 0.5 * (slope * shift - log1p(gain))};
}

std::optional<Distribution> predictive(const Distribution& parent, const Distribution& child,
                                       const Expr& leaf) {
  const VarId id = leaf.ids()[0];
  if ((!child.is("Normal") && !child.is("LogNormal")) || depends_on(child.args[1], id)) return std::nullopt;
  const auto mean = affine_in(child.args[0], id);
  if (!mean) return std::nullopt;
  return Distribution{child.family,
                      {mean->offset + mean->slope * parent.args[0],
                       sqrt(square(child.args[1]) + square(mean->slope * parent.args[1]))}};
}

}  // namespace

extern constinit const ConjugateRule kNormalRule{"Normal", update, predictive};

}  // namespace bayes
