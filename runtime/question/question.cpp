#include "runtime/question/question.h"

#include "runtime/infer/graph/factor.h"
#include "runtime/marginal/end_density.h"
#include "runtime/marginal/intervals.h"
#include "runtime/question/graph.h"
#include "runtime/report/sharpen.h"
#include "stdlib/expr/combination.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/zeros.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

using Kind = Question::Kind;

bool is_observed(const Model& model, VarId id) {
  return std::ranges::any_of(model.observations, [&](const auto& observation) {
    const Indices& ids = observation->ids;
    for (std::size_t i = 0; ids.min() <= id && id <= ids.max() && i < ids.size(); ++i) {
      if (ids[i] == id) return true;
    }
    return false;
  });
}

/// `x == 1.3` conditions on a value even where it has probability zero.
void add_condition(Model& model, const Expr& condition) {
  if (condition.op() == Op::And) {
    for (const Expr& part : condition.args()) add_condition(model, part);
    return;
  }
  for (std::size_t side = 0; condition.op() == Op::Equal && side < 2; ++side) {
    const Expr& variable = condition.arg(side);
    const Expr& value = condition.arg(1 - side);
    if (variable.op() != Op::Variable || !value.is_constant()) continue;
    const VarId id = variable.ids()[0];
    if (is_observed(model, id) || model.owner(id).distribution.joint_size() > 0) continue;
    model = with_values(std::move(model), variable.ids(), value.values());
    return;
  }
  model.events.push_back(condition);
}

/// The panels that close in on a pole stop short of it, and the last one's error does not show that.
bool is_beside_pole(const Marginal& marginal, double x) {
  const double reach = 100 * quartile_spread(marginal);
  return std::ranges::all_of(std::array{-reach, reach}, [&](double side) {
    return density_at_end([&](double gap) { return marginal.density(x + side * gap); }).value == kInf;
  });
}

/// A marginal's error is absolute, so far out in a tail the event has an integral of its own.
Estimate cdf_at(const Posterior& posterior, const Expr& q, double point) {
  const Estimate first = posterior.marginal(q)->tails(point).lower;
  const double tolerance = tolerance_for(posterior.tolerance(), first.dimension);
  if (first.dimension == 0 || first.error <= 10 * tolerance * first.value) return first;
  return better_of(first, [&] { return posterior.probability(less_equal(q, point)); });
}

/// With each variable at an end of its range, or at 0 or 1 within it.
bool is_taken_at_a_corner(const Expr& q, double value, std::size_t variables_left = 4) {
  if (q.is_constant()) return q.value() == value;
  const Expr leaf = leaves_of({&q, 1}).front();
  const Bounds& range = leaf.bounds();
  return variables_left > 0 &&
         std::ranges::any_of(std::array{range.lower, range.upper, 0.0, 1.0}, [&](double x) {
           return x >= range.lower && x <= range.upper &&
                  is_taken_at_a_corner(substitute(q, leaf.ids()[0], x), value, variables_left - 1);
         });
}

/// Where a variable appears twice, the bounds of a formula may be wider than its values are.
void require_true_end(const Posterior& posterior, const Expr& q, bool is_upper) {
  const auto joins_twice = [](const Expr& x) {
    return x.args().size() > 1 && depends_on_any(x.arg(0), variables_of(x.args().back()));
  };
  if (!any_node(q, joins_twice)) return;
  const MarginalPtr marginal = posterior.marginal(q);
  const double end = marginal->quantile(is_upper ? 1 : 0).value;
  if (is_taken_at_a_corner(q, end)) return;
  const double far = marginal->quantile(is_upper ? 1 - 1e-6 : 1e-6).value;
  if (far == end) return;
  const Tails beyond =
      marginal->tails(std::isinf(end) ? 2 * far - marginal->quantile(0.5).value : std::lerp(far, end, 0.9));
  if (!((is_upper ? beyond.upper : beyond.lower).value > 0))
    throw Refusal("the end of this quantity's range could not be found", "ask for a quantile near it");
}

Estimate ask(const Posterior& posterior, const Question& question, double point) {
  const Expr& q = question.subject;
  const auto quantile_at = [&](double p) {
    return location_as_value(posterior, [&](const Posterior& each) { return each.marginal(q)->quantile(p); });
  };
  switch (question.kind) {
    case Kind::Probability: return posterior.probability(q);
    case Kind::Mean:
      if (q.bounds().boolean()) return posterior.probability(q);
      return location_as_value(posterior, [&](const Posterior& each) { return each.expectation(q); });
    case Kind::Variance: return posterior.variance(q);
    case Kind::Sd: return sqrt(posterior.variance(q));
    case Kind::Median: return quantile_at(0.5);
    case Kind::Mode: return posterior_mode(posterior, q);
    case Kind::Covariance: return posterior.covariance(q, question.other);
    case Kind::Correlation: {
      const Estimate scale = sqrt(posterior.variance(q)) * sqrt(posterior.variance(question.other));
      if (!std::isfinite(scale.value)) return {kNaN, 0, scale.dimension};
      return posterior.covariance(q, question.other) / scale;
    }
    case Kind::Pdf: return density_or_mass(*posterior.marginal(q), point);
    case Kind::Cdf: return cdf_at(posterior, q, point);
    case Kind::Quantile:
      if (point == 0 || point == 1) require_true_end(posterior, q, point == 1);
      return point >= 0 && point <= 1 ? quantile_at(point) : Estimate{kNaN};
  }
  return {kNaN};
}

/// A condition on a prediction would make it one more unknown to fit. As a ratio of two averages, the
/// question needs only the posterior in hand.
std::optional<Estimate> as_ratio(const Posterior& posterior, const Question& question) {
  const Model& model = posterior.model();
  const Expr& condition = question.condition;
  const auto is_prediction = [&](VarId id) {
    return !model.owner(id).distribution.is_constant() && is_untouched(model, id);
  };
  const std::vector<VarId> used = variables_of(condition);
  const auto is_free_count = [&](VarId id) {
    const Distribution& law = model.owner(id).distribution;
    return law.is_constant() && law.discrete() && is_untouched(model, id);
  };
  const auto bounds_predictions = [&] {
    return used.size() <= kMostRuleDimensions && std::ranges::any_of(used, is_prediction) &&
           std::ranges::all_of(leaves_of({&condition, 1}), is_diffuse) &&
           !any_node(condition, [](const Expr& x) { return x.op() == Op::Equal; });
  };
  const bool has_many_counts = used.size() > 2 && std::ranges::all_of(used, is_free_count);
  if (question.kind > Kind::Mean || !(has_many_counts || bounds_predictions())) return std::nullopt;
  try {
    const Estimate ratio =
        posterior.expectation(weigh(condition, question.subject)) / posterior.probability(condition);
    const bool is_good =
        !is_sampled(ratio.dimension) &&
        ratio.error <= tolerance_for(posterior.tolerance(), ratio.dimension) * std::abs(ratio.value);
    return is_good && std::isfinite(ratio.value) ? std::optional(ratio) : std::nullopt;
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

/// E(q | q > c) is c + E(max(q - c, 0)) / P(q > c), and those two need no fit of many unknowns under a
/// condition.
std::optional<Estimate> as_excess(const Posterior& posterior, const Question& question) {
  const Expr& q = question.subject;
  if (question.kind != Kind::Mean || !is_order(question.condition) || !is_diffuse(q) ||
      variables_of(q).size() <= kMostRuleDimensions)
    return std::nullopt;
  const auto [quantity, limit, is_above] = as_limited(question.condition);
  for (const double sign : {1.0, -1.0}) {
    Combination difference;
    difference.add(q);
    difference.add(quantity, {-sign});
    if (!difference.formula().is(0)) continue;
    const Expr edge = sign * limit;
    const Estimate excess = posterior.expectation((is_above == (sign > 0) ? max : min)(q - edge, 0.0)) /
                            posterior.probability(question.condition);
    const bool is_good =
        excess.error <= 0.5 * tolerance_for(posterior.tolerance(), excess.dimension) * std::abs(excess.value);
    if (is_good && std::isfinite(excess.value)) return edge.estimate() + excess;
  }
  return std::nullopt;
}

/// Constant arguments go through the closed marginal, which carries their errors.
Expr quantile_of(const Distribution& distribution, const Expr& p) {
  if (!distribution.is_constant() || distribution.size() != 1 || p.op() != Op::Constant)
    return distribution.quantile(p);
  return closed_marginal(distribution)->quantile(p.value());
}

/// Through whichever tail has the plainer formula, since algebra must solve it, and 1 - cdf is as often
/// meant.
Expr cdf_of(const Distribution& distribution, const Expr& point) {
  const Expr lower = distribution.log_cdf(point);
  if (lower.is_constant() || distribution.has_atoms() || !distribution.parts.empty()) return exp(lower);
  const Expr upper = distribution.log_sf(point);
  return lower.op() == Op::Call && upper.op() != Op::Call ? -expm1(upper) : exp(lower);
}

}  // namespace

Estimate answer(const Posterior& posterior, const Question& question, double point) {
  if (question.condition.is(1)) return ask(posterior, question, point);
  if (const auto ratio = as_ratio(posterior, question)) return *ratio;
  if (const auto mean = as_excess(posterior, question)) return *mean;
  Model model = posterior.model();
  add_condition(model, question.condition);
  try {
    // No fit would meet a condition on the data alone.
    if (const auto seen = with_values_seen(posterior.model(), question.condition); seen && seen->is(0))
      throw Impossible("");
    return ask(posterior.of(std::move(model)), question, point);
  } catch (const Impossible&) {
    throw Impossible("the condition after `|` is impossible, given the observations so far");
  }
}

std::optional<Expr> answer(const Distribution& distribution, Kind kind, const Expr& point) {
  switch (kind) {
    case Kind::Mean: return distribution.mean();
    case Kind::Variance: return distribution.variance();
    case Kind::Sd: {
      const auto variance = distribution.variance();
      return variance ? std::optional(sqrt(*variance)) : std::nullopt;
    }
    case Kind::Median: return quantile_of(distribution, 0.5);
    case Kind::Pdf: return exp(distribution.log_pdf(point));
    case Kind::Cdf: return cdf_of(distribution, point);
    case Kind::Quantile: return quantile_of(distribution, point);
    default: return std::nullopt;
  }
}

Estimate density_or_mass(const Marginal& marginal, double x) {
  const Estimate mass = marginal.probability(x);
  if (mass.value > 0 || !marginal.has_density()) return mass;
  const Estimate density = marginal.density(x);
  if (density.error > 1e-5 * density.value && is_beside_pole(marginal, x)) {
    throw Refusal("the density is infinite at this point, or too near it to tell",
                  "ask for the probability of a range");
  }
  return density;
}

Model with_values(Model model, const Indices& ids, std::span<const double> values) {
  for (std::size_t begin = 0, end = 0; begin < ids.size(); begin = end) {
    const Variable& owner = model.owner(ids[begin]);
    while (end < ids.size() && owner.owns(ids[end])) ++end;
    const auto own = values.subspan(begin, end - begin);
    model.observations.push_back(std::make_shared<const Observation>(
        Observation{.ids = ids.pick(Indices::range(static_cast<int>(begin), own.size())),
                    .value = Expr::column(std::vector<double>(own.begin(), own.end()))}));
  }
  return model;
}

}  // namespace bayes
