#include "runtime/infer/answer/tails.h"

#include "runtime/infer/answer/collapse.h"
#include "runtime/infer/answer/many_tails.h"
#include "runtime/infer/formula_family.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

/// Infinite if it is not known.
double typical_variance(const Scene& scene, const Link& link) {
  auto variance = has_costly_tails(link.law) ? std::nullopt : link.law.variance();
  if (variance && !variance->is_constant() && scene.cores.size() == 1 &&
      scene.about({*variance}).links.empty())
    variance = scene.cores[0]->at_peak(*variance);
  return variance && variance->is_constant() && variance->value() > 0 ? variance->value() : kInf;
}

/// A tail has a corner where its argument leaves the support, which the other link's tail may not.
std::size_t corners_near_mass(const Scene& scene) {
  const std::vector<Expr> kinks = kinks_of(scene.targets[0]);
  if (kinks.empty()) return 0;
  const Problem joint = scene.problem();
  return std::count_if(kinks.begin(), kinks.end(),
                       [&](const Expr& kink) { return changes_sign_within(kink, joint.unknowns, 4); });
}

}  // namespace

bool take_tail(Scene& scene) {
  if (take_many_tails(scene)) return true;
  const Product whole(scene.targets[0]);
  // Where points are drawn in any case, more of them cost less than an integral at each.
  const bool has_draws = std::ranges::any_of(
      scene.cores, [](const SpacePtr& core) { return core->rule() == Space::Rule::Cubature; });
  // The link in the fewest conditions leaves the fewest corners, and the widest gives the smoothest tail.
  std::vector<std::pair<std::pair<std::ptrdiff_t, double>, const Link*>> order;
  for (const Link& link : scene.links) {
    if (!scene.is_childless(link) || has_alternatives(link) ||
        (has_costly_tails(link.law) && (link.law.is_constant() || has_draws)))
      continue;
    const auto uses = std::count_if(whole.conditions.begin(), whole.conditions.end(),
                                    [&](const Expr& x) { return depends_on(x, link.id()); });
    order.push_back({{uses, scene.links.size() > 1 ? -typical_variance(scene, link) : 0}, &link});
  }
  std::stable_sort(order.begin(), order.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  std::optional<Scene> best;
  std::size_t fewest = 0;
  for (const auto& [rank, link] : order) {
    if (best && (rank.first > order[0].first.first || fewest == 0)) break;
    Product rest = whole;
    const auto log_chance = take_log_chance(rest, *link);
    if (!log_chance) continue;
    rest.factors.push_back(exp(*log_chance));
    Scene reduced = scene.about({rest.formula()});
    const std::size_t corners =
        order.size() == 2 && reduced.continuous_dimension() > 1 ? corners_near_mass(reduced) : 0;
    if (!best || corners < fewest) std::tie(best, fewest) = std::pair(std::move(reduced), corners);
  }
  if (best) scene = std::move(*best);
  return best.has_value();
}

}  // namespace bayes
