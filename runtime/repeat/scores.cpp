// Which continuous data suit the rule in their normal scores.

#include "runtime/marginal/intervals.h"
#include "runtime/question/graph.h"
#include "runtime/question/statistic.h"
#include "runtime/question/trend.h"
#include "runtime/repeat/axis.h"
#include "runtime/repeat/experiment.h"
#include "runtime/repeat/score_rule.h"
#include "runtime/repeat/switches.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/zeros.h"

namespace bayes {
namespace {

constexpr double kFinestGrain = 5e-4;

/// With every score at z.
Estimate at_score(const Expr& x, std::span<const Score> scores, double z) {
  Batch batch(1);
  for (const Score& score : scores) batch.set(score.id, score.value(z));
  return batch.evaluate(x).estimate();
}

bool has_numerical_statistic(const Expr& quantity, std::span<const Score> scores) {
  return any_node(
      quantity, [&](const Expr& x) { return x.op() == Op::Call && at_score(x, scores, 0.1).dimension > 0; });
}

/// What an error in the scores' probabilities is multiplied by.
double variation_of(const Expr& quantity, std::span<const Score> scores) {
  const Bounds& range = quantity.bounds();
  if (range.bounded()) return 2 * (range.upper - range.lower);
  const double middle = at_score(quantity, scores, 0).value;
  return std::abs(at_score(quantity, scores, -4).value - middle) +
         std::abs(at_score(quantity, scores, 4).value - middle);
}

/// The error of a numerical marginal's probabilities.
Estimate doubt_of(const Marginal& marginal) {
  Estimate doubt;
  for (const double p : {0.05, 0.5, 0.95}) {
    const Estimate below = marginal.tails(marginal.quantile(p).value).lower;
    doubt = {0, std::max(doubt.error, below.error), std::max(below.dimension, 1)};
  }
  return doubt;
}

bool is_monotone_in_steps(const Expr& quantity, VarId id) {
  const auto switches = switches_of(quantity, id);
  return switches &&
         std::ranges::none_of(*switches, [&](const Expr& x) { return trend_of(x, id) == Trend::Unknown; });
}

/// A comparison or a probability. A moment or an interval's width changes broadly with the data.
bool may_be_window(const Expr& x) {
  const Statistic* statistic = Statistic::called_by(x);
  return is_order(x) || (statistic != nullptr ? statistic->is_probability() : x.op() == Op::Call);
}

/// A posterior follows a statistic no more sharply than its noise allows, which is this share of its spread.
double grain_of(const Posterior& generator, const Score& score) {
  const Model& model = generator.model();
  const Distribution typical = model.distribution_of(score.id).map([&](const Expr& arg) {
    return substitute(arg, [&](VarId parent) {
      return Expr(generator.marginal(leaf_of(model, parent))->quantile(0.5).value);
    });
  });
  return std::min(1.5 * quartile_spread(*closed_marginal(typical)) / quartile_spread(*score.marginal), 1.0);
}

/// Whether the quantity grows more slowly than the density of the score falls, far out on both sides.
bool has_light_tails(const Expr& quantity, std::span<const Score> scores) {
  constexpr double kFall = 12;
  return quantity.bounds().bounded() || std::ranges::all_of(std::array{-1, 1}, [&](double side) {
           const auto at = [&](double z) { return at_score(quantity, scores, side * z); };
           const Estimate inner = at(5.5) - at(5);
           const Estimate outer = at(6) - at(5.5);
           return std::abs(outer.value) - outer.error <= kFall * (std::abs(inner.value) + inner.error);
         });
}

}  // namespace

std::optional<Estimate> integrate_scores(const Experiment& experiment, const Expr& quantity) {
  const Model& model = experiment.generator.model();
  const std::vector<VarId>& data = experiment.data;
  if (data.size() > 3 || any_node(quantity, is_bump) || any_node(quantity, is_wave) ||
      !are_independent(model, data))
    return std::nullopt;
  std::vector<Score> scores;
  Estimate doubt;
  for (const VarId id : data) {
    const MarginalPtr marginal = experiment.generator.marginal(leaf_of(model, id));
    const auto closed = marginal->closed_form();
    if (closed ? closed->has_atoms() : !is_diffuse(leaf_of(model, id)) || !marginal->has_cheap_quantiles())
      return std::nullopt;
    scores.push_back({id, closed ? closed_marginal(*closed) : marginal});
    if (trend_of(quantity, id) == Trend::Unknown && !is_monotone_in_steps(quantity, id) &&
        (data.size() == 1 || any_node(quantity, may_be_window)))
      scores.back().grain = grain_of(experiment.generator, scores.back());
    if (!(scores.back().grain > kFinestGrain)) return std::nullopt;
    if (!closed) doubt = doubt + doubt_of(*marginal);
  }
  // With one statistic the scan has no other lines to check it. An adaptive rule is surer, but it asks at
  // absurd data, which only closed forms can answer.
  if (data.size() == 1 && !is_monotone_in_steps(quantity, data[0]) &&
      ((doubt.dimension == 0 && (scores[0].grain < 0.5 || !has_numerical_statistic(quantity, scores))) ||
       !has_light_tails(quantity, scores)))
    return std::nullopt;
  auto total = integrate_pieces(quantity, scores, experiment.generator.tolerance());
  if (total && doubt.dimension > 0) total = *total + doubt * Estimate{variation_of(quantity, scores)};
  return total;
}

}  // namespace bayes
