#include "runtime/infer/marginals/by_blocks.h"

#include "runtime/infer/answer/average.h"
#include "runtime/infer/answer/independent_groups.h"
#include "runtime/infer/formula_family.h"
#include "runtime/infer/marginals/by_levels.h"
#include "runtime/infer/marginals/numeric.h"
#include "runtime/marginal/as_distribution.h"
#include "runtime/marginal/blurred.h"
#include "runtime/marginal/intervals.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/expr/zeros.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr std::size_t kMostDimensions = kMostLatticeAxes * kMostLatticeAxes;
constexpr int kDeepestTarget = 30;
constexpr double kMostHurriedWork = 3e6;
constexpr double kFarTail = 1e-9;

/// Each sum with its terms gathered by the group that they belong to.
Expr regrouped(const Scene& scene, const Expr& formula) {
  return rewrite(formula, [&](const Expr& x) -> std::optional<Expr> {
    if (x.size() > 1 || (x.op() != Op::Add && x.op() != Op::Sub && x.op() != Op::Sum)) return std::nullopt;
    const std::vector<Expr> groups = terms_by_group(scene, x);
    return groups.size() > 1 ? add_all(groups) : x;
  });
}

bool is_all_continuous(const Scene& scene) {
  const auto has_counts = [](const SpacePtr& core) {
    return core->problem().continuous_dimension() < core->problem().unknowns.size();
  };
  return std::ranges::none_of(scene.cores, has_counts) &&
         std::ranges::none_of(scene.links, [](const Link& link) { return link.law.has_atoms(); });
}

/// A marginal in more dimensions may cost more than drawing from the whole scene does.
bool has_quick_marginal(const Scene& own) {
  const Expr& part = own.targets[0];
  // The density of a sum of squares jumps at its least value.
  const auto is_folded = [](const Expr& x) { return x.op() == Op::Square && x.arg(0).bounds().lower < 0; };
  return !any_node(part, is_folded) &&
         own.continuous_dimension() <= (part.op() == Op::Variable ? kMostLatticeAxes : 2) &&
         is_diffuse(part) && kinks_of(part).empty();
}

/// The parts of the target through which alone it depends on a core, or on two or more links.
std::vector<Expr> blocks_of(const Scene& scene) {
  const Expr& target = scene.targets[0];
  std::vector<Expr> blocks;
  visit(target, [&](const Expr& x) {
    const Scene own = scene.about({meeting_point(x)});
    const Expr& part = own.targets[0];
    if (x.size() > 1 || part.size() > 1 || (own.continuous_dimension() < 2 && own.cores.empty()))
      return false;
    if (!same(part, x) || !is_all_continuous(own) || !has_quick_marginal(own)) return true;
    const Expr rest = replaced(target, part, Expr::variable(scene.next_id, part.bounds()));
    if (!are_independent(scene, part, rest)) return true;
    blocks.push_back(part);
    return false;
  });
  return blocks;
}

/// It soon gives up on an awkward integral, since drawing from the whole scene remains.
std::shared_ptr<Engine> hurried_engine(std::optional<double> tolerance) {
  return Engine::for_scenes({tolerance, kMostHurriedWork});
}

/// What is left can be no more exact than the blocks are.
double tolerance_after(const Engine& engine) { return engine.accuracy().tolerance(kMostLatticeAxes) / 2; }

struct Merged {
  Scene scene;
  /// What the errors of the blocks' marginals add to any probability.
  Estimate doubt;
  std::vector<Expr> blocks = {};
};

std::optional<Merged> with_blocks_merged(const Engine& engine, const Scene& whole) {
  const std::size_t dimension = whole.continuous_dimension();
  if (dimension > kMostDimensions || whole.targets[0].depth() > kDeepestTarget) return std::nullopt;
  Merged merged{whole.about({regrouped(whole, whole.targets[0])}), {0, 0, static_cast<int>(dimension)}};
  const std::vector<Expr>& blocks = merged.blocks = blocks_of(merged.scene);
  std::size_t left = dimension + (is_all_continuous(whole) ? 0 : 1);
  for (const Expr& block : blocks) left -= whole.about({block}).continuous_dimension() - 1;
  if (blocks.empty() || left < 2 || left > kMostLatticeAxes) return std::nullopt;
  for (const Expr& block : blocks) {
    const bool is_product = is_positive_product(block);
    const MarginalPtr marginal = marginal_in(*hurried_engine(engine.accuracy().requested),
                                             whole.about({is_product ? log(block) : block}));
    // In three dimensions, the level sets of the whole cost less than an integral over those of a part.
    if (!marginal->has_cheap_quantiles() || (dimension == kMostLatticeAxes && is_by_levels(*marginal)))
      return std::nullopt;
    // At the median, each tail has half of the errors in the density.
    merged.doubt.error += 2 * marginal->tails(marginal->quantile(0.5).value).lower.error;
    const Distribution law = as_distribution(marginal);
    const Expr leaf = merged.scene.new_variable(law.bounds());
    merged.scene.links.insert(merged.scene.links.begin(), {leaf, law});
    merged.scene =
        merged.scene.about({replaced(merged.scene.targets[0], block, is_product ? exp(leaf) : leaf)});
  }
  return merged;
}

/// How far the target moves while each link stays clear of its far tails.
double likely_range(const Scene& scene) {
  Expr g = scene.targets[0];
  if (g.bounds().boolean()) return 1;
  for (const Link& link : scene.links) {
    if (!link.law.is_constant() || has_costly_tails(link.law)) continue;
    const Expr ends = link.law.quantile(Expr::column({kFarTail, 1 - kFarTail}));
    g = substitute(g, link.id(), Expr::variable(link.id(), {ends.value(0), ends.value(1)}));
  }
  return g.bounds().upper - g.bounds().lower;
}

/// Only by routes of one dimension, since nested rules chase the seams between a marginal's panels.
MarginalPtr marginal_of_links(const Scene& scene, Accuracy accuracy) {
  if (auto marginal = convolved_marginal(scene, accuracy)) return marginal;
  const Expr& q = scene.targets[0];
  const bool is_one_line = scene.continuous_dimension() == 2 && has_closed_tail(scene);
  if (!is_one_line && !is_extreme(q)) return nullptr;
  return cdf_marginal(Engine::for_scenes(accuracy), scene, guess_of(q, scene.problem()),
                      std::vector<double>(), true);
}

/// A count that is never 0 times a continuous quantity, as the extra sales from new visitors are.
bool is_multiple_of_count(const Scene& scene) {
  const Expr& q = scene.targets[0];
  const auto is_multiplier = [&](const Link& link) {
    if (!link.law.is_constant() || !link.leaf.bounds().integer || !link.leaf.bounds().positive() ||
        !has_operand(q, link.leaf))
      return false;
    return is_all_continuous(scene.about({substitute(q, link.id(), 1.0)}));
  };
  return q.op() == Op::Mul && std::ranges::any_of(scene.links, is_multiplier);
}

/// Without a variance, a mean may come from beyond the reach of a marginal.
bool has_variance(const Scene& scene, const Expr& x) {
  return !divergence_of_target(scene.about({square(x)}));
}

}  // namespace

MarginalPtr marginal_by_blocks(Engine& engine, const Scene& scene) {
  const std::size_t dimension = scene.continuous_dimension();
  // In three dimensions, the nodes of a core serve better.
  const bool has_multiplier = is_multiple_of_count(scene);
  if (!has_multiplier && (!is_all_continuous(scene) ||
                          dimension < (scene.cores.empty() ? kMostLatticeAxes : kMostLatticeAxes + 1)))
    return nullptr;
  try {
    const auto merged = with_blocks_merged(engine, scene);
    if (!merged) return nullptr;
    MarginalPtr marginal = has_multiplier
                               ? marginal_in(*Engine::for_scenes({tolerance_after(engine)}), merged->scene)
                               : marginal_of_links(merged->scene, {tolerance_after(engine)});
    if (!marginal) return nullptr;
    marginal = blurred_marginal(std::move(marginal), merged->doubt);
    return shortfall(*marginal, engine.accuracy().tolerance(dimension)) <= 1 ? marginal : nullptr;
  } catch (const Refusal&) {
    return nullptr;
  }
}

std::optional<Estimate> mean_by_blocks(Engine& engine, const Scene& scene) {
  const std::size_t dimension = scene.continuous_dimension();
  Expr g = scene.targets[0];
  // Only a corner or a jump keeps the nodes of each group from giving the mean.
  if (dimension <= kMostLatticeAxes || !is_all_continuous(scene) ||
      (!g.bounds().boolean() && kinks_of(g).empty()))
    return std::nullopt;
  if (is_order(g)) g = less(g.arg(0) - g.arg(1), 0.0);
  try {
    const auto merged = with_blocks_merged(engine, scene.about({g}));
    const auto is_light = [&](const Expr& x) { return g.bounds().bounded() || has_variance(scene, x); };
    if (!merged || !std::ranges::all_of(merged->blocks, is_light) || !is_light(g)) return std::nullopt;
    const Estimate doubt = merged->doubt + Estimate{0, g.bounds().boolean() ? 0 : 2 * kFarTail};
    const Estimate mean =
        mean_in(*hurried_engine(tolerance_after(engine)), merged->scene, merged->scene.targets[0]) +
        Estimate{0, doubt.error * likely_range(merged->scene), doubt.dimension};
    const double size = g.bounds().boolean() ? std::min(mean.value, 0.5) : std::abs(mean.value);
    return mean.error < engine.accuracy().tolerance(dimension) * size ? std::optional(mean) : std::nullopt;
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

}  // namespace bayes
