// Links are integrated out from the children upwards: by their moments from a polynomial, and by their tails
// from a comparison. Only what is left after that is integrated numerically.

#include "runtime/infer/answer/average.h"

#include <utility>

#include "runtime/infer/answer/beta_comparison.h"
#include "runtime/infer/answer/by_convolution.h"
#include "runtime/infer/answer/closed_means.h"
#include "runtime/infer/answer/coincidences.h"
#include "runtime/infer/answer/collapse.h"
#include "runtime/infer/answer/independent_groups.h"
#include "runtime/infer/answer/inner_rule.h"
#include "runtime/infer/answer/polynomial.h"
#include "runtime/infer/answer/shared_location.h"
#include "runtime/infer/answer/tails.h"
#include "runtime/infer/counts/outcomes.h"
#include "runtime/infer/formula_family.h"
#include "runtime/infer/marginals/by_blocks.h"
#include "runtime/infer/marginals/numeric.h"
#include "runtime/infer/plan/cases.h"
#include "stdlib/expr/degree.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/product.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

constexpr double kMostListedValues = 8;

std::uint64_t hash_of(const Scene& scene) {
  std::uint64_t key = scene.targets[0].hash();
  for (const Link& link : scene.links) key = mix(mix(key, link.leaf.hash()), link.law.hash());
  for (const SpacePtr& core : scene.cores) key = mix(key, reinterpret_cast<std::uintptr_t>(core.get()));
  return key;
}

/// Half the typical standard deviation of a target that is a link under a core. Its mean may hardly depend
/// on the core at all.
double spread_of_link(const Scene& scene) {
  if (scene.links.size() != 1 || scene.cores.size() != 1 || scene.cores[0]->rule() == Space::Rule::Sum)
    return 0;
  const auto variance =
      same(scene.targets[0], scene.links[0].leaf) ? scene.links[0].law.variance() : std::nullopt;
  const double sd = variance ? std::sqrt(scene.cores[0]->at_peak(*variance).value) : 0;
  return std::isfinite(sd) ? sd / 2 : 0;
}

bool is_normal(const Link& link) { return link.law.is("Normal"); }

class Averager {
 public:
  Averager(Engine& engine, Demand demand) : engine_(engine), demand_(demand) {}

  Estimate mean(const Scene& outer, const Expr& formula) {
    if (formula.is_constant()) return formula.estimate();
    checkpoint();
    Scene scene = outer.about({formula});
    Demand demand = demand_;
    const bool is_whole = std::exchange(is_first_call_, false);
    if (!is_whole) demand.hidden = 0;
    if (formula.bounds().boolean()) demand = {Demand::Kind::Probability};
    std::optional<Scene> before_tails;
    while (true) {
      if (scene.targets[0].is_constant()) return scene.targets[0].estimate();
      if (const auto total = by_signs(scene)) return *total;
      if (scene.is_one_core()) break;
      if (const auto total = by_linearity(scene)) return *total;
      collapse(scene);
      if (is_whole && demand.kind == Demand::Kind::Location && demand.hidden == 0)
        demand.hidden = spread_of_link(scene);
      if (take_polynomial(scene) || take_exponential(scene) || take_power(scene) || take_limit(scene) ||
          take_normal_cdf(scene))
        continue;
      if (const auto total = by_alternatives(scene)) return *total;
      scene = scene.about({without_coincidences(scene.targets[0])});
      if (const auto total = by_independence(scene)) return *total;
      if (const auto total = by_factors(scene)) return *total;
      if (const auto total = beta_comparison(scene)) return *total;
      if (const auto total = chance_by_convolution(scene, engine_.accuracy())) return *total;
      if (const auto total = excess_by_convolution(scene, engine_.accuracy())) return *total;
      if (const auto total = is_taken_apart_ ? std::nullopt : mean_by_blocks(engine_, scene)) return *total;
      if (const auto total = by_tables(scene)) return *total;
      if (const auto total = by_complement(scene)) return *total;
      if (const auto total = by_difference(scene)) return *total;
      if (!before_tails && scene.continuous_dimension() == 0) before_tails = scene;
      if (take_tail(scene)) {
        is_taken_apart_ = true;
        continue;
      }
      if (const auto total = by_outcomes(scene, before_tails)) return *total;
      if (by_listing(scene)) continue;
      if (integrate_link_inside(scene)) break;
      if (const auto total = by_pieces(scene)) return *total;
      break;
    }
    scene = scene.about({without_coincidences(scene.targets[0])});
    if (scene.targets[0].is_constant()) return scene.targets[0].estimate();

    const Detour detour = [&] { return by_marginal_of_link(outer.about({formula})); };
    const auto integrate = [&] {
      return std::make_shared<const Engine::Answer>(
          Engine::Answer{scene, integrate_target(engine_, scene, demand, detour)});
    };
    return engine_.means
        .get(mix(mix(hash_of(scene), static_cast<std::uint64_t>(demand.kind)), bits(demand.hidden)),
             integrate)
        ->value;
  }

 private:
  Estimate total_of(const Scene& scene, std::span<const Expr> terms) {
    Estimate total;
    for (const Expr& term : terms) total = total + mean(scene, term);
    return total;
  }

  /// As the spread between groups nears 0, the tail of one group's effect becomes a step in the core.
  std::optional<Estimate> by_marginal_of_link(const Scene& scene) {
    if (!has_small_core(scene, 1)) return std::nullopt;
    Expr event = scene.targets[0];
    Expr effect = scene.links[0].leaf;
    Expr leaf = effect;
    // A non-centred effect is a formula, such as mu + tau * z.
    if (is_order(event) && has_costly_tails(scene.links[0].law) &&
        event.node().lowest != event.node().highest &&
        std::ranges::any_of(event.args(), &Expr::is_constant)) {
      effect = event.arg(event.arg(0).is_constant() ? 1 : 0);
      leaf = Expr::variable(scene.next_id, Bounds::open(-kInf, kInf));
      event = replaced(event, effect, leaf);
    }
    return window_probability(event, leaf, scene.cores[0]->tolerance(),
                              [&] { return marginal_in(engine_, scene.about({effect})); });
  }

  std::optional<Estimate> by_linearity(const Scene& scene) {
    const Expr& g = scene.targets[0];
    const Op op = g.op();
    if (op == Op::Neg) return -mean(scene, g.arg(0));
    if (op == Op::Mul && g.arg(0).is_constant()) return g.arg(0).estimate() * mean(scene, g.arg(1));
    if (op == Op::Div && g.arg(1).is_constant()) return mean(scene, g.arg(0)) / g.arg(1).estimate();
    const bool has_few_links = scene.links.size() <= 1 && scene.cores.size() <= 1;
    if (has_few_links && !scene.links.empty() && degree_in(g, scene.links[0].id()) <= 2) return std::nullopt;
    if ((op == Op::Add || op == Op::Sub) && --splits_left_ > 0) {
      const Estimate second = mean(scene, g.arg(1));
      const Estimate first = mean(scene, g.arg(0));
      const Estimate total = first + (op == Op::Add ? second : -second);
      // Infinite parts of the two may cancel, as in x - floor(x).
      const bool may_cancel = std::isnan(total.value) && !std::isfinite(first.value) &&
                              !std::isfinite(second.value) && !needs_draws(scene) &&
                              !are_independent(scene, g.arg(0), g.arg(1));
      return may_cancel ? std::nullopt : std::optional(total);
    }
    if (op != Op::Sum || scene.continuous_dimension() <= kMostLatticeAxes ||
        g.arg(0).size() > 8 * scene.links.size())
      return std::nullopt;
    return total_of(scene, rows_of_sum(g));
  }

  std::optional<Estimate> by_alternatives(const Scene& scene) {
    const auto link = std::find_if(scene.links.begin(), scene.links.end(), has_alternatives);
    if (link == scene.links.end() ||
        (needs_draws(scene) && std::count_if(link, scene.links.end(), has_alternatives) > 8))
      return std::nullopt;
    Estimate total;
    for (const auto& [weight, part] : alternatives_of(link->law)) {
      const Scene own = with_alternative(scene, link - scene.links.begin(), part);
      total = total + mean(own, weigh(weight, own.targets[0]));
    }
    return total;
  }

  /// A tail saves one count, but its formula may hide the totals of the others.
  static std::optional<Estimate> by_outcomes(const Scene& scene, const std::optional<Scene>& before_tails) {
    const auto total = mean_by_outcomes(scene);
    const bool may_retry =
        before_tails && scene.links.size() > 2 && scene.links.size() < before_tails->links.size();
    return !total && may_retry ? mean_by_outcomes(*before_tails) : total;
  }

  /// Unless the probability is too small for an absolute error.
  std::optional<Estimate> by_tables(const Scene& scene) {
    const auto formula = one_plus_comparison(scene);
    if (!formula) return std::nullopt;
    const Estimate chance =
        integrate_target(engine_, scene.about({*formula}), {Demand::Kind::Probability}) - Estimate{1};
    return chance.error < 0.01 * chance.value ? std::optional(chance) : std::nullopt;
  }

  /// Takes out of a bounded product one condition that shares nothing with the rest.
  std::optional<Estimate> by_independence(const Scene& scene) {
    if (scene.cores.size() < 2 || !scene.targets[0].bounds().bounded()) return std::nullopt;
    const Product whole(scene.targets[0]);
    for (std::size_t i = 0; i < whole.conditions.size() && whole.conditions.size() > 1; ++i) {
      Product rest = whole;
      rest.conditions[i] = 1.0;
      if (are_independent(scene, whole.conditions[i], rest.formula()))
        return mean(scene, whole.conditions[i]) * mean(scene, rest.formula());
    }
    return std::nullopt;
  }

  /// What is infinite in one factor may be undefined in the product, so that is left to the whole.
  std::optional<Estimate> by_factors(const Scene& scene) {
    if (!is_worth_grouping(scene) || scene.targets[0].bounds().boolean()) return std::nullopt;
    const std::vector<Expr> factors = factors_by_group(scene, scene.targets[0]);
    if (factors.size() < 2 || !suit_own_rules(scene, factors)) return std::nullopt;
    Estimate product{1};
    for (const Expr& factor : factors) {
      const Estimate own = mean(scene, factor);
      product = product * own;
      if (!is_moderate(own) || !is_moderate(product)) return std::nullopt;
    }
    return product;
  }

  /// A comparison is multiplied through by its divisor, for each sign of that. It is worth two questions if
  /// another condition rules one out, or if both become linear in normals.
  std::optional<Estimate> by_signs(const Scene& scene) {
    const Expr& g = scene.targets[0];
    if (!g.bounds().boolean() || !any_node(g, has_pole)) return std::nullopt;
    const std::vector<Expr> sides = sides_of_pole(g);
    const bool is_gaussian =
        scene.links.size() > 1 && !scene.cores.empty() && std::ranges::all_of(scene.links, is_normal);
    if (sides.empty() || !(is_gaussian || sides[0].is(0) || sides[1].is(0))) return std::nullopt;
    return total_of(scene, sides);
  }

  /// That some of several events happens has corners, but that none does is a product of tails.
  std::optional<Estimate> by_complement(const Scene& scene) {
    const Expr& g = scene.targets[0];
    if (!g.bounds().boolean() || scene.links.size() < 3) return std::nullopt;
    Scene rest = scene.about({negation(g)});
    if (Product(rest.targets[0]).conditions.size() < 2) return std::nullopt;
    while (take_tail(rest)) checkpoint();
    if (rest.links.size() + 2 > scene.links.size() || needs_draws(rest)) return std::nullopt;
    return if_sharp(Estimate{1} - mean(rest, rest.targets[0]), scene);
  }

  /// That the greatest or the least of several counts has one value is a difference of two products of tails.
  std::optional<Estimate> by_difference(const Scene& scene) {
    const Expr& g = scene.targets[0];
    if (g.op() != Op::Equal || scene.links.size() < 3) return std::nullopt;
    const Expr& extreme = g.arg(g.arg(0).is_constant() ? 1 : 0);
    const Expr& value = g.arg(g.arg(0).is_constant() ? 0 : 1);
    if (!is_extreme(extreme) || !extreme.bounds().integer || !value.is_constant()) return std::nullopt;
    const auto [low, high] = extreme.op() == Op::Max ? std::pair(extreme, value) : std::pair(value, extreme);
    if (const auto chance =
            if_sharp(mean(scene, less_equal(low, high)) - mean(scene, less(low, high)), scene))
      return chance;
    return if_sharp(mean(scene, less_equal(high, low)) - mean(scene, less(high, low)), scene);
  }

  /// A difference of two probabilities, unless too few of its digits are left.
  [[nodiscard]] std::optional<Estimate> if_sharp(Estimate chance, const Scene& scene) const {
    chance.error += kEpsilon;
    const double allowed =
        engine_.accuracy().tolerance(scene.continuous_dimension()) * std::min(0.5, 10 * chance.value);
    return chance.error < allowed ? std::optional(chance) : std::nullopt;
  }

  /// A sum inside a continuous rule is cheaper written out.
  bool by_listing(Scene& scene) {
    if (scene.continuous_dimension() == 0) return false;
    for (const Link& link : scene.links) {
      const Bounds bounds = link.leaf.bounds();
      const double count = bounds.upper - bounds.lower + 1;
      if (!bounds.integer || count > kMostListedValues || count * listed_ > 256 || !scene.is_childless(link))
        continue;
      listed_ *= count;
      std::vector<Expr> terms;
      for (int k = 0; k < static_cast<int>(count); ++k) {
        terms.push_back(weigh(exp(link.law.log_pdf(bounds.lower + k)),
                              substitute(scene.targets[0], link.id(), bounds.lower + k)));
      }
      scene = scene.about({add_all(terms)});
      return true;
    }
    return false;
  }

  std::optional<Estimate> by_pieces(const Scene& scene) {
    const bool is_one_line = scene.continuous_dimension() <= 1 && !scene.targets[0].bounds().boolean();
    const bool is_short_sum = scene.continuous_dimension() == 0 && scene.links.size() < 4;
    if ((scene.links.empty() && scene.cores.size() < 2) || is_one_line || is_short_sum) return std::nullopt;
    if (has_drawn_block(scene)) return std::nullopt;
    const Product whole(scene.targets[0]);
    // Under conditions, each term of a sum involves fewer variables than the whole.
    std::vector<Expr> pieces = whole.pieces(!whole.conditions.empty());
    // Each side of a change point has its own links.
    if (pieces.empty() && scene.links.size() > 1 && !scene.cores.empty())
      pieces = sides_of_switch(scene.targets[0]);
    if (pieces.empty() || pieces.size() > pieces_left_) return std::nullopt;
    pieces_left_ -= pieces.size();
    is_taken_apart_ = true;
    return total_of(scene, pieces);
  }

  Engine& engine_;
  Demand demand_;
  /// Budgets that keep the rewriting from growing exponentially.
  int splits_left_ = 100'000;
  std::size_t pieces_left_ = 200;
  double listed_ = 1;
  bool is_first_call_ = true;
  /// Blocks that failed for the whole formula would fail again for each part of it.
  bool is_taken_apart_ = false;
};

}  // namespace

Estimate mean_in(Engine& engine, const Scene& scene, const Expr& formula, Demand demand) {
  if (formula.bounds().boolean()) demand = {Demand::Kind::Probability};
  const Estimate mean = Averager(engine, demand).mean(scene, formula);
  if (std::isfinite(mean.value)) return mean;
  if (std::isinf(mean.value) && formula.bounds().bounded()) throw lost_mass();
  const auto deviations = without_shared_location(scene.about({formula}));
  return deviations ? mean_in(engine, *deviations, deviations->targets[0], demand) : mean;
}

}  // namespace bayes
