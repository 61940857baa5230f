#include "runtime/report/sharpen.h"

#include "runtime/marginal/intervals.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

double tolerance_of(const Posterior& posterior, int dimension) {
  return posterior.tolerance().value_or(default_tolerance(dimension));
}

}  // namespace

Posterior sharper(const Posterior& posterior, int dimension) {
  return Posterior(posterior.model(), tolerance_of(posterior, dimension) / (dimension <= 3 ? 200 : 4));
}

Estimate posterior_mode(const Posterior& posterior, const Expr& target) {
  const MarginalPtr marginal = posterior.marginal(target);
  const Estimate first = mode(*marginal);
  if (first.dimension == 0 ||
      first.error <= tolerance_of(posterior, first.dimension) * 0.5 * quartile_spread(*marginal))
    return first;
  try {
    const Estimate second = mode(*sharper(posterior, first.dimension).marginal(target));
    return second.error < first.error ? second : first;
  } catch (const Refusal&) {
    return first;
  }
}

}  // namespace bayes
