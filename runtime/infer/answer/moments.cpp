// Means and covariances, over all the cases of a posterior.

#include <numeric>

#include "runtime/infer/answer/average.h"
#include "runtime/infer/answer/closed_means.h"
#include "runtime/infer/answer/collapse.h"
#include "runtime/infer/answer/independent_groups.h"
#include "runtime/infer/answer/inner_rule.h"
#include "runtime/infer/answer/shared_location.h"
#include "runtime/infer/formula_family.h"
#include "stdlib/expr/combination.h"
#include "stdlib/expr/degree.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

std::vector<Estimate> means_of(Engine& engine, const std::vector<Scene>& scenes, std::size_t target) {
  std::vector<Estimate> means(scenes.size());
  parallel_for(scenes.size(),
               [&](std::size_t s) { means[s] = mean_in(engine, scenes[s], scenes[s].targets[target]); });
  return means;
}

Estimate mean_over_cases(Engine& engine, const Expr& q) {
  const std::vector<Scene> scenes = engine.scenes({q});
  return weighted(scenes, means_of(engine, scenes, 0));
}

/// What is all but certain has a tiny spread, which only its complement can be measured against.
bool is_all_but_certain(const Expr& q, Estimate mean) {
  return q.op() == Op::Variable && q.bounds().boolean() && mean.dimension > 0 && mean.value >= 0.999;
}

/// An inner rule can take the square of a group's bounded quantity, such as its probability, but not a square
/// that touches 0. Nothing if the subtraction leaves too few digits.
std::optional<Estimate> variance_from_square(Engine& engine, const Scene& scene, Estimate mean) {
  const Expr& q = scene.targets[0];
  const Bounds& bounds = q.bounds();
  if (!has_small_core(scene, 1) || !bounds.bounded() || bounds.integer || !kinks_of(q).empty())
    return std::nullopt;
  const bool is_low = mean.value - bounds.lower < bounds.upper - mean.value;
  const Estimate gap = mean - Estimate{is_low ? bounds.lower : bounds.upper};
  const Estimate variance =
      mean_in(engine, scene, square(is_low ? q - bounds.lower : bounds.upper - q)) - gap * gap;
  return variance.error < 1.8 * engine.accuracy().tolerance(variance.dimension) * variance.value
             ? std::optional(variance)
             : std::nullopt;
}

Estimate covariance_in(Engine& engine, const Scene& whole, const std::array<Estimate, 2>& means);

/// From the moments of independent terms or factors.
std::optional<Estimate> variance_by_groups(Engine& engine, const Scene& scene) {
  if (!is_worth_grouping(scene)) return std::nullopt;
  std::vector<Expr> groups = terms_by_group(scene, scene.targets[0]);
  const bool is_sum = groups.size() > 1;
  if (!is_sum) {
    Combination shifted;
    shifted.add(scene.targets[0]);
    shifted.constant = 0.0;
    groups = factors_by_group(scene, shifted.formula());
  }
  if (groups.size() < 2 || !suit_own_rules(scene, groups)) return std::nullopt;
  Estimate variance;
  Estimate squared_mean{1};
  for (const Expr& group : groups) {
    const Estimate mean = mean_in(engine, scene, group);
    if (!std::isfinite(mean.value)) return std::nullopt;
    const Estimate own = covariance_in(engine, scene.about({group, group}), {mean, mean});
    if (is_sum && !std::isfinite(own.value)) return own;
    if (!is_sum && (!is_moderate(own + mean * mean) || !is_moderate(variance + squared_mean)))
      return std::nullopt;
    variance = is_sum ? variance + own : variance * (own + mean * mean) + own * squared_mean;
    squared_mean = squared_mean * mean * mean;
  }
  return variance;
}

/// Within one scene, of its two targets, given their means.
Estimate covariance_in(Engine& engine, const Scene& whole, const std::array<Estimate, 2>& means) {
  const Demand::Kind kind =
      same(whole.targets[0], whole.targets[1]) ? Demand::Kind::Variance : Demand::Kind::Location;
  Scene scene = whole.about(whole.targets);
  collapse(scene);
  take_exponential(scene);
  Estimate total;
  // The law of total covariance peels off each link in which both are affine.
  for (auto link = scene.links.begin(); link != scene.links.end();) {
    checkpoint();
    const bool is_usable =
        scene.is_childless(*link) && !(has_costly_tails(link->law) && link->law.is_constant());
    const auto first = is_usable ? affine_in(scene.targets[0], link->id()) : std::nullopt;
    const auto second = first ? affine_in(scene.targets[1], link->id()) : std::nullopt;
    const auto centre = second ? link->law.mean() : std::nullopt;
    const auto variance = centre ? link->law.variance() : std::nullopt;
    if (!variance) {
      ++link;
      continue;
    }
    total = total + mean_in(engine, scene, weigh(first->slope * second->slope, *variance), {kind});
    if (!std::isfinite(total.value)) return total;
    scene.replace(link->id(), Expr(*centre));
    scene = scene.about(scene.targets);
    link = scene.links.begin();
  }
  const Expr& a = scene.targets[0];
  const Expr& b = scene.targets[1];
  if (a.is_constant() || b.is_constant() || (!same(a, b) && are_independent(scene, a, b))) return total;
  if (const auto variance = same(a, b) ? variance_by_groups(engine, scene) : std::nullopt)
    return total + *variance;
  const auto& [a_mean, b_mean] = means;
  if (const auto variance =
          same(a, b) && total.value == 0 ? variance_from_square(engine, scene, a_mean) : std::nullopt)
    return *variance;
  // What the first part left of the tolerance goes to the second.
  const double unused =
      kind == Demand::Kind::Variance
          ? std::max(total.value - total.error / engine.accuracy().tolerance(total.dimension) / 1.8, 0.0)
          : 0;
  return total + mean_in(engine, scene, (a - a_mean.value) * (b - b_mean.value), {kind, unused}) +
         Estimate{0, a_mean.error * b_mean.error};
}

/// The greater of two formulas is one of them plus a function of their difference. That is a single normal if
/// they are normal, and for two sums it leaves a condition without a product beside it.
bool is_best_taken_as_a_gap(const Expr& q, const Scene& scene) {
  const auto is_linear = [](const Expr& x) {
    return !x.is_constant() &&
           std::ranges::all_of(variables_of(x), [&](VarId id) { return degree_in(x, id) == 1; });
  };
  return is_extreme(q) && scene.links.size() > 1 && std::ranges::all_of(q.args(), is_linear) &&
         (scene.links.size() > 2 ||
          std::ranges::all_of(scene.links, [](const Link& link) { return link.law.is("Normal"); }));
}

/// How many of several effects meet a condition. Asked together, each would be written in terms of the
/// others.
std::optional<Estimate> by_rows_of_tally(Engine& engine, const Expr& q) {
  const Expr tally = meeting_point(q, is_tally);
  if (!is_tally(tally) || tally.arg(0).op() == Op::Variable ||
      variables_of(tally).size() < tally.arg(0).size())
    return std::nullopt;
  const VarId id = q.node().highest + 1;
  const auto line = affine_in(replaced(q, tally, Expr::variable(id, tally.bounds())), id);
  if (!line) return std::nullopt;
  const std::vector<Expr> rows = rows_of_sum(tally);
  std::vector<Estimate> chances(rows.size());
  parallel_for(rows.size(), [&](std::size_t i) { chances[i] = expectation(engine, rows[i]); });
  const Estimate total = std::accumulate(chances.begin(), chances.end(), Estimate{});
  return line->offset.estimate() + line->slope.estimate() * total;
}

/// max(max(a, b) - c, 0) is max(a, b, c) - c, in which each may be the best by a product of tails. Nothing if
/// the subtraction leaves too few digits.
std::optional<Estimate> as_regret(Engine& engine, const Expr& q) {
  const Expr* gain = q.op() == Op::Max ? clipped_at_zero(q) : nullptr;
  if (gain == nullptr || gain->op() != Op::Sub || gain->arg(0).op() != Op::Max) return std::nullopt;
  const Estimate regret =
      expectation(engine, max(gain->arg(0), gain->arg(1))) - expectation(engine, gain->arg(1));
  return regret.error <= engine.accuracy().tolerance(regret.dimension) * regret.value &&
                 std::isfinite(regret.value)
             ? std::optional(regret)
             : std::nullopt;
}

bool has_variance(Engine& engine, const Expr& q) {
  return q.bounds().bounded() || std::isfinite(covariance(engine, q, q).value);
}

}  // namespace

Estimate expectation(Engine& engine, const Expr& q) {
  if (const auto total = by_rows_of_tally(engine, q)) return *total;
  if (const auto regret = as_regret(engine, q)) return *regret;
  const std::vector<Scene> scenes = engine.scenes_for({.targets = {q}, .is_for_mean = true});
  if (!scenes.empty() && is_best_taken_as_a_gap(q, scenes[0])) {
    const Estimate total =
        expectation(engine, q.arg(1)) + expectation(engine, with_args(q, {q.arg(0) - q.arg(1), 0.0}));
    if (std::isfinite(total.value)) return total;
  }
  const Estimate mean = weighted(scenes, means_of(engine, scenes, 0));
  if (!is_all_but_certain(q, mean)) return mean;
  const Estimate other = Estimate{1} - mean_over_cases(engine, equal(q, 0.0));
  return other.error < mean.error ? other : mean;
}

Estimate covariance(Engine& engine, const Expr& q, const Expr& r) {
  const std::vector<Scene> scenes = engine.scenes({q, r});
  const auto by_rows = scenes.size() == 1 ? by_rows_of_tally(engine, q) : std::nullopt;
  const std::vector<Estimate> q_means = by_rows ? std::vector{*by_rows} : means_of(engine, scenes, 0);
  const std::vector<Estimate> r_means = same(q, r) ? q_means : means_of(engine, scenes, 1);
  const Estimate q_mean = weighted(scenes, q_means);
  const Estimate r_mean = weighted(scenes, r_means);
  if (!std::isfinite(q_mean.value) || !std::isfinite(r_mean.value)) {
    return {same(q, r) && !std::isnan(q_mean.value) ? kInf : kNaN, 0, q_mean.dimension};
  }
  if (same(q, r) && is_all_but_certain(q, q_mean)) return q_mean * mean_over_cases(engine, equal(q, 0.0));
  std::vector<Estimate> parts(scenes.size());
  parallel_for(scenes.size(), [&](std::size_t s) {
    parts[s] = covariance_in(engine, scenes[s], {q_means[s], r_means[s]});
    if (const auto deviations =
            std::isfinite(parts[s].value) ? std::nullopt : without_shared_location(scenes[s]))
      parts[s] = covariance_in(engine, *deviations, {q_means[s], r_means[s]});
    if (scenes.size() > 1)
      parts[s] = parts[s] + (q_means[s] - Estimate{q_mean.value}) * (r_means[s] - Estimate{r_mean.value});
  });
  const Estimate total = weighted(scenes, parts);
  if (same(q, r) || !std::isfinite(total.value) || (has_variance(engine, q) && has_variance(engine, r)))
    return total;
  // Links were replaced by their means, which hides a product that diverges both ways.
  const Estimate product = expectation(engine, (q - q_mean.value) * (r - r_mean.value));
  return std::isfinite(product.value) ? total : product;
}

}  // namespace bayes
