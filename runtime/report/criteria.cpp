#include "runtime/report/criteria.h"

namespace bayes {
namespace {

Criterion total_of(std::span<const Pointwise> points, Estimate (*elpd_of)(const Pointwise&),
                   Estimate (*penalty_of)(const Pointwise&)) {
  Criterion total;
  for (const Pointwise& point : points) {
    const Estimate count{point.count};
    total.n += point.count;
    total.elpd = total.elpd + count * elpd_of(point);
    total.p_eff = total.p_eff + count * penalty_of(point);
    total.fit = total.fit + count * point.log_mean;
  }
  // The standard error is a norm of the centred terms, so the same norm of their errors bounds its own.
  Estimate squares;
  double error_squares = 0;
  for (const Pointwise& point : points) {
    const Estimate term = elpd_of(point);
    const Estimate gap = Estimate{term.value} - Estimate{total.elpd.value / total.n};
    squares = squares + Estimate{point.count} * gap * gap;
    error_squares += point.count * term.error * term.error;
  }
  const Estimate doubt{0, std::sqrt(error_squares), total.elpd.dimension};
  total.se = total.n > 1 ? sqrt(Estimate{total.n} / Estimate{total.n - 1}) * (sqrt(squares) + doubt)
                         : Estimate{kNaN};
  return total;
}

}  // namespace

Criterion waic_of(std::span<const Pointwise> points) {
  return total_of(
      points, [](const Pointwise& point) { return point.log_mean - point.variance_log; },
      [](const Pointwise& point) { return point.variance_log; });
}

Criterion loo_of(std::span<const Pointwise> points) {
  return total_of(
      points, [](const Pointwise& point) { return point.left_out; },
      [](const Pointwise& point) { return point.optimism; });
}

}  // namespace bayes
