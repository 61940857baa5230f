#include "runtime/report/sharpen.h"

#include "runtime/marginal/intervals.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

using Ask = std::function<Estimate(const Posterior&)>;

Estimate ask_again(const Posterior& posterior, Estimate first, const Ask& ask) {
  return better_of(first, [&] { return ask(sharper(posterior, first.dimension)); });
}

}  // namespace

Estimate better_of(Estimate first, const std::function<Estimate()>& second) {
  try {
    const Estimate other = second();
    return other.error < first.error ? other : first;
  } catch (const Refusal&) {
    return first;
  }
}

Posterior sharper(const Posterior& posterior, int dimension) {
  return Posterior(posterior.model(),
                   tolerance_for(posterior.tolerance(), dimension) / (is_sampled(dimension) ? 4 : 200));
}

Estimate posterior_mode(const Posterior& posterior, const Expr& target) {
  const MarginalPtr marginal = posterior.marginal(target);
  const Estimate first = mode(*marginal);
  if (first.dimension == 0 ||
      first.error <= tolerance_for(posterior.tolerance(), first.dimension) * 0.5 * quartile_spread(*marginal))
    return first;
  return ask_again(posterior, first, [&](const Posterior& fine) { return mode(*fine.marginal(target)); });
}

Estimate location_as_value(const Posterior& posterior, const Ask& ask) {
  const Estimate first = ask(posterior);
  const double allowed =
      tolerance_for(posterior.tolerance(), first.dimension) * std::max(1.0, std::abs(first.value));
  return first.dimension > 0 && first.error > allowed ? ask_again(posterior, first, ask) : first;
}

}  // namespace bayes
