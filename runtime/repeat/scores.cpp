// Which continuous data suit the rule in their normal scores.

#include "runtime/question/graph.h"
#include "runtime/question/trend.h"
#include "runtime/repeat/axis.h"
#include "runtime/repeat/experiment.h"
#include "runtime/repeat/score_rule.h"
#include "runtime/repeat/switches.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/zeros.h"

namespace bayes {
namespace {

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

}  // namespace

std::optional<Estimate> integrate_scores(const Experiment& experiment, const Expr& quantity) {
  const Model& model = experiment.generator.model();
  const std::vector<VarId>& data = experiment.data;
  if (data.size() > 3 || !are_independent(model, data)) return std::nullopt;
  std::vector<Score> scores;
  Estimate doubt;
  for (const VarId id : data) {
    const MarginalPtr marginal = experiment.generator.marginal(leaf_of(model, id));
    const auto closed = marginal->closed_form();
    if (closed ? closed->has_atoms() : !is_diffuse(leaf_of(model, id)) || !marginal->has_cheap_quantiles())
      return std::nullopt;
    scores.push_back({id, closed ? closed_marginal(*closed) : marginal});
    if (!closed) doubt = doubt + doubt_of(*marginal);
  }
  // With one statistic the scan has no other lines to check it. An adaptive rule is surer, but it asks at
  // absurd data, which only closed forms can answer.
  if (data.size() == 1 && !is_monotone_in_steps(quantity, data[0]) && doubt.dimension == 0 &&
      !has_numerical_statistic(quantity, scores))
    return std::nullopt;
  auto total = integrate_pieces(quantity, scores, experiment.generator.tolerance());
  if (total && doubt.dimension > 0) total = *total + doubt * Estimate{variation_of(quantity, scores)};
  return total;
}

}  // namespace bayes
