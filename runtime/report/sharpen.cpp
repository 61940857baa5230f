#include "runtime/report/sharpen.h"

#include "runtime/marginal/intervals.h"
#include "stdlib/work/refusal.h"

namespace bayes {

Estimate sharply(const Posterior& posterior, const Expr& target,
                 const std::function<Estimate(const Posterior&)>& ask) {
  const Estimate first = ask(posterior);
  if (first.dimension == 0 || first.dimension > 3) return first;
  // A normal's sd is three quarters of its interquartile range; some shapes' are less.
  const double spread = 0.5 * quartile_spread(*posterior.marginal(target));
  const double tolerance = posterior.tolerance().value_or(default_tolerance(first.dimension));
  if (first.error <= tolerance * spread) return first;
  try {
    const Estimate second = ask(Posterior(posterior.model(), tolerance / 200));
    return second.error < first.error ? second : first;
  } catch (const Refusal&) {
    return first;
  }
}

Estimate posterior_mode(const Posterior& posterior, const Expr& target) {
  return sharply(posterior, target, [&](const Posterior& asked) { return mode(*asked.marginal(target)); });
}

}  // namespace bayes
