// A forecast with a formula is just an expectation under the truth. Any other is averaged over the truth's
// atoms, or over its quantiles by the tanh-sinh rule.

#include "runtime/report/cross_entropy.h"

#include <numbers>

#include "stdlib/math/special.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

class LogPredictive {
 public:
  LogPredictive(const Posterior& posterior, const Expr& fresh)
      : posterior_(posterior), id_(fresh.ids()[0]), marginal_(posterior.marginal(fresh)) {}

  /// weight * log p(x). Far in a tail the marginal has no digits left, but a ratio of evidences has.
  [[nodiscard]] Estimate weighted(double x, Estimate weight) const {
    checkpoint();
    const Bounds support = marginal_->support();
    if (x < support.lower || x > support.upper) return {-kInf};
    const Estimate quick =
        weight * log(marginal_->has_density() ? marginal_->density(x) : marginal_->probability(x));
    const double allowed = tolerance_for(posterior_.tolerance(), quick.dimension) / 100;
    const Tails tails = marginal_->tails(x);
    const bool is_far =
        std::min(tails.lower.value, tails.upper.value) < allowed && weight.value > 1e-3 * allowed;
    if (std::isfinite(quick.value) && quick.error <= allowed && !is_far) return quick;
    Model extended = posterior_.model();
    extended.observations.push_back(
        std::make_shared<const Observation>(Observation{.ids = Indices::range(id_, 1), .value = x}));
    return weight * (posterior_.of(std::move(extended)).log_evidence() - posterior_.log_evidence());
  }

 private:
  const Posterior& posterior_;
  VarId id_;
  MarginalPtr marginal_;
};

Estimate over_atoms(const Marginal& truth, const LogPredictive& forecast) {
  Estimate total;
  for (const auto& [x, probability] : list_atoms(truth)) {
    if (probability.value > 0) total = total + forecast.weighted(x, probability);
  }
  return total;
}

/// Each half of the truth has its own rule, since a kink is likeliest at the median.
Estimate over_quantiles(const Marginal& truth, const LogPredictive& forecast,
                        std::optional<double> tolerance) {
  constexpr double kReach = 3;  // a tail of 1e-14
  const auto term = [&](double t) {
    const double u = std::numbers::pi * std::sinh(t);
    const double p = 0.5 * logistic(u);
    const Estimate weight{p * logistic(-u) * std::numbers::pi * std::cosh(t)};
    return forecast.weighted(truth.quantile(p).value, weight) +
           forecast.weighted(truth.quantile(1 - p).value, weight);
  };
  const Estimate outermost = term(-kReach);
  Estimate sum = outermost;
  for (double t = 1 - kReach; t <= kReach; ++t) sum = sum + term(t);
  Estimate total = sum;
  double change = kInf;
  const auto is_settled = [&] { return change <= 0.1 * tolerance_for(tolerance, sum.dimension); };
  for (double step = 0.5; step >= 1.0 / 64 && std::isfinite(total.value) && (step > 0.2 || !is_settled());
       step /= 2) {
    for (double t = step - kReach; t < kReach; t += 2 * step) sum = sum + term(t);
    change = std::abs(step * sum.value - total.value);
    total = Estimate{step} * sum;
  }
  if (std::isfinite(total.value) && std::abs(outermost.value) > 1e-3 * (1 + std::abs(total.value))) {
    throw Refusal("the truth's tails are so much heavier than the model's that the loss may be infinite");
  }
  return total + Estimate{0, change + std::abs(outermost.value), 1};
}

}  // namespace

Estimate cross_entropy(const Distribution& truth, const Distribution& forecast, const Posterior& context) {
  const auto x = std::make_shared<const Variable>(Variable{.name = "the truth", .distribution = truth});
  Model model;
  model.variables.push_back(x);
  return -context.of(std::move(model)).expectation(forecast.log_pdf(x->expr()));
}

Estimate predictive_cross_entropy(const Distribution& truth, const Posterior& posterior, const Expr& fresh) {
  if (const std::optional<Distribution> form = posterior.marginal(fresh)->closed_form())
    return cross_entropy(truth, *form, posterior);
  if (truth.has_atoms() && !truth.discrete()) {
    throw Refusal(
        "a truth with both atoms and a density can be scored only against a predictive in closed form");
  }
  const LogPredictive forecast(posterior, fresh);
  const MarginalPtr source = closed_marginal(truth);
  return -(truth.discrete() ? over_atoms(*source, forecast)
                            : over_quantiles(*source, forecast, posterior.tolerance()));
}

}  // namespace bayes
