// A numerical expectation, from the nodes of the scene's density. If those cannot follow the formula, because
// it has a jump or its weight lies in a tail, it goes to afresh.h.

#include <numeric>

#include "runtime/infer/answer/afresh.h"
#include "runtime/infer/answer/average.h"
#include "runtime/infer/answer/by_spokes.h"
#include "runtime/infer/answer/coincidences.h"
#include "runtime/infer/answer/draws.h"
#include "runtime/infer/answer/heavy_link.h"
#include "runtime/infer/answer/near_one.h"
#include "runtime/infer/marginals/numeric.h"
#include "runtime/infer/space/marginal_tails.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/expr/zeros.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr std::size_t kMostProbedDimensions = 120;

Estimate better(const Estimate& a, const Estimate& b) {
  return std::isfinite(b.value) && !(a.error <= b.error) ? b : a;
}

/// The error that an average may have.
double allowance(const Expr& g, const Nodes::Average& average, Demand demand, double tolerance) {
  const double size = std::abs(average.mean.value);
  const bool keeps_sign = g.bounds().lower >= 0 || g.bounds().upper <= 0;
  // A variance within twice the tolerance gives a standard deviation within it.
  if (demand.kind == Demand::Kind::Variance) return 1.8 * tolerance * (size + demand.hidden);
  if (demand.kind == Demand::Kind::Probability)
    return tolerance * (is_sampled(average.mean.dimension) ? std::min(0.5, 10 * size) : size);
  return tolerance * std::max(keeps_sign ? std::min(average.spread, size) : average.spread, demand.hidden) +
         32 * kEpsilon * size;
}

/// The mean again, less the error that the same nodes make without their weights.
Estimate controlled_mean(const Nodes& nodes, std::span<const double> values, double rough,
                         const Control& control) {
  std::vector<double> deviations(kScrambles);
  double greatest = 0;
  for (std::size_t c = 0, i = 0; c < kScrambles; ++c) {
    for (; i < nodes.class_ends[c]; ++i) {
      const double term = (nodes.weights[i] - nodes.baseline[i]) * (values[i] - rough);
      deviations[c] += term;
      greatest = std::max(greatest, std::abs(term));
    }
  }
  const double correction = std::reduce(deviations.begin(), deviations.end());
  for (double& deviation : deviations) deviation -= correction / kScrambles;
  return {correction +
              std::inner_product(control.values.begin(), control.values.end(), control.weights.begin(), 0.0),
          nodes.class_error(deviations, 1) + greatest, nodes.log_integral.dimension};
}

Nodes::Average average_on(const Cloud& cloud, const Expr& g, Demand demand,
                          const std::optional<Control>& control = {}) {
  const std::vector<double> values = cloud.values({&g, 1});
  Nodes::Average average = cloud.nodes->average(values);
  if (cloud.nodes->is_outgrown_by(values, average, demand.hidden)) average.mean.error = kInf;
  if (control)
    average.mean = better(average.mean, controlled_mean(*cloud.nodes, values, average.mean.value, *control));
  const Estimate own_noise = noise_of(g);
  average.mean.error +=
      2 * cloud.noise * average.spread +
      own_noise.error * std::min(average.spread + std::abs(average.mean.value), 2 * average.spread + 1);
  average.mean.dimension = std::max(average.mean.dimension, own_noise.dimension);
  return average;
}

/// Draws that disagree on the first digit of a rare chance may all have missed most of it.
bool is_settled(Estimate chance) { return chance.error < 0.3 * chance.value; }

Estimate by_draws(const Scene& scene, Demand demand, double tolerance, Accuracy accuracy) {
  const bool is_probability = demand.kind == Demand::Kind::Probability;
  const Expr& g = scene.targets[0];

  const Draws draws(scene);
  const auto control = kinks_of(g).empty() && !g.bounds().integer ? draws.control(g) : std::nullopt;
  Estimate result;
  for (int refinement = g.bounds().integer || control ? draws.first_worth_trying() : 0;;) {
    const Cloud cloud = draws.at(refinement);
    const Nodes::Average average = average_on(cloud, g, demand, control);
    result = average.mean;
    if (!std::isfinite(result.value))
      throw Refusal("this quantity is undefined or overflows for some values that the unknowns may take");
    if (g.bounds().integer || average.spread == 0 || (is_probability && !is_settled(result)))
      result.error += kUnseenDraws / effective_size(cloud.nodes->weights) *
                      (is_probability ? 1 : 1 + std::abs(result.value));
    const double allowed = allowance(g, average, demand, tolerance);
    if (result.error <= allowed) return result;
    if (is_probability && refinement >= 3 && result.value < 0.005) break;
    if (!draws.can_improve(refinement, result.error / allowed)) return result;
    refinement = draws.refinement_after(refinement, result.error / allowed);
  }
  const Problem joint = scene.problem();
  if (joint.continuous_dimension() < joint.unknowns.size() || joint.unknowns.size() > 30) return result;
  try {
    const Estimate rare = integrate_afresh(joint, joint.known.value(), g, accuracy);
    // Finding no mass in many dimensions proves nothing.
    return is_settled(rare) && std::abs(rare.value - result.value) <= rare.error + result.error
               ? better(result, rare)
               : result;
  } catch (const Refusal&) {
    return result;
  }
}

/// A comparison of smooth formulas that is linear in no unknown, so that no plane can bound a new lattice.
bool is_curved_limit(const Expr& event) {
  if (!is_order(event)) return false;
  const Expr gap = event.arg(0) - event.arg(1);
  const std::vector<VarId> ids = variables_of(gap);
  return ids.size() > 1 && is_diffuse(gap) && kinks_of(gap).empty() &&
         std::ranges::none_of(ids, [&](VarId id) { return affine_in(gap, id).has_value(); });
}

std::optional<Estimate> by_marginal(Engine& engine, const Scene& scene, const SpacePtr& space) {
  const Expr& event = scene.targets[0];
  const auto position = space->position_of(event.node().lowest);
  if (space->chart().axes.size() < 3 || space->rule() != Space::Rule::Lattice || !position)
    return std::nullopt;
  if (is_curved_limit(event)) {
    const Limited limited = as_limited(event);
    const Expr leaf = Expr::variable(scene.next_id, Bounds::open(-kInf, kInf));
    return window_probability(limited.is_above ? less(limited.limit, leaf) : less(leaf, limited.limit), leaf,
                              space->tolerance(),
                              [&] { return marginal_in(engine, scene.about({limited.quantity})); });
  }
  return window_probability(event, space->problem().unknowns[*position].leaf, space->tolerance(),
                            [&] { return unknown_marginal(engine, space, *position); });
}

/// Whether the nodes give the expectation roughly, which shows that it is not lost in a tail.
bool is_held_by_lattice(const SpacePtr& space, const Expr& g) {
  if (space->lattice(0) == nullptr) return false;
  const Nodes::Average rough = average_on(cloud_of(space, 0), g, {});
  return rough.mean.error < 0.05 * rough.spread;
}

/// Whether a call, such as an inner expectation, is infinite or undefined where the mass is. A new integral
/// would take that for overflow, and leave it out.
bool has_call_without_value(const Cloud& cloud, const Expr& g) {
  return any_node(g, [&](const Expr& x) {
    if (x.op() != Op::Call || x.size() > 1 || x.bounds().upper <= 0) return false;
    const std::vector<double> values = cloud.values({&x, 1});
    double share = 0;
    for (std::size_t i = 0; i < values.size(); ++i)
      share += std::isfinite(values[i]) ? 0 : cloud.nodes->weights[i];
    return share > 1e-3;
  });
}

/// Far out, rounding can break a condition of the density, and such a branch would seem to be taken.
bool has_infinite_branch(const Expr& g) {
  return !g.bounds().finite() && any_node(g, [](const Expr& x) { return x.is(kInf) || x.is(-kInf); });
}

/// A corner that algebra cannot place may come in pairs, which fit between two nodes. Along a single line it
/// costs little to look for them.
bool may_hide_window(const Space& space, std::span<const Expr> kinks) {
  const std::vector<Unknown>& unknowns = space.problem().unknowns;
  return unknowns.size() == 1 &&
         std::ranges::any_of(kinks, [&](const Expr& kink) { return !invert(kink, unknowns[0].id(), 0.0); });
}

/// A new integral's error is a share of its value, which is too much for a mean that lies far from 0.
Estimate centred_if_remote(const Space& space, const Expr& g, Estimate mean) {
  if (g.op() != Op::Variable) return mean;
  const double spread = std::ranges::max(swings(values_around(g, space.problem().unknowns, 1)));
  const bool is_remote = std::isfinite(mean.value) && spread > 0 && std::abs(mean.value) > 100 * spread;
  if (!is_remote || mean.error <= space.tolerance() * spread) return mean;
  return better(mean, Estimate{mean.value} + integrate_afresh(space, g - mean.value));
}

Estimate by_rule(const SpacePtr& space, const Expr& g, Demand demand, const Detour& detour) {
  const double tolerance = space->tolerance();
  constexpr int kMostRefinements = 2;
  const bool is_listed = space->rule() == Space::Rule::Sum;
  const std::vector<Expr> kinks = is_listed ? std::vector<Expr>() : kinks_of(g);
  const bool has_kinks = std::ranges::any_of(kinks, has_continuous_variable);
  const Expr on_axes = space->chart().on_axes(g);
  const bool has_one_axis = on_axes.node().lowest == on_axes.node().highest;
  const auto axis = has_one_axis ? space->position_of(on_axes.node().lowest) : std::nullopt;
  Estimate best{kNaN, kInf};
  double last_allowed = 0;
  for (int refinement = 0; refinement <= kMostRefinements; ++refinement) {
    const Lattice* lattice = space->lattice(refinement);
    if (has_kinks && (lattice == nullptr || may_hide_window(*space, kinks))) break;
    const Cloud cloud =
        lattice != nullptr ? cloud_on(space, &lattice->nodes(axis)) : cloud_of(space, refinement);
    if (!cloud.nodes) break;
    const double negligible = 1e-4 * tolerance;
    if (has_kinks && has_kink_among(on_axes, space->integrand().ids(), *cloud.nodes, negligible)) break;
    Nodes::Average average = average_on(cloud, g, demand);
    Estimate& mean = average.mean;
    if (!std::isfinite(mean.value) && (is_listed || has_call_without_value(cloud, g))) return mean;
    if (mean.error == kInf || (is_listed && cloud.nodes->total_doubt() > 1e-9)) break;
    if (!std::isfinite(mean.value) || (mean.value == 0 && average.spread == 0)) break;
    if (lattice != nullptr && g.op() != Op::Variable) {
      const Nodes& other =
          (refinement == 0 ? lattice->witness.get() : space->lattice(refinement - 1))->nodes(axis);
      mean.error = std::max(
          mean.error, lattice->unsettled *
                          std::abs(other.average(space->values({&g, 1}, other)).mean.value - mean.value));
    }
    // Beyond a kink that the nodes barely reach, the formula could be anything.
    if (has_kinks)
      mean.error += (negligible + cloud.nodes->total_doubt()) *
                    (std::abs(mean.value) + average.spread +
                     (g.bounds().bounded() ? g.bounds().upper - g.bounds().lower : 0));
    if (any_node(g, [](const Expr& x) { return x.op() == Op::Call && x.size() == 1; }))
      mean.error += 2 * space->at_peak(g).error;
    const double allowed = allowance(g, average, demand, tolerance);
    last_allowed = allowed;
    if (is_listed ? mean.error <= 1e-11 * std::abs(mean.value) || mean.error <= 1e-12 * average.spread
                  : mean.error <= 0.5 * allowed)
      return mean;
    // A formula that is mostly rounding cannot be integrated any better.
    if (mean.error <= 8 * space->at_peak(g).error) return mean;
    const bool has_stalled = mean.error > 0.5 * best.error;
    best = better(best, mean);
    if (has_stalled && mean.error < 1e-11 * std::abs(mean.value)) return best;
    // In three dimensions a new integral costs far more than finer nodes do.
    const bool is_costly = space->rule() == Space::Rule::Lattice && mean.dimension == kMostLatticeAxes;
    if (is_costly && best.error <= 0.9 * allowed) return best;
    if ((has_stalled && !is_costly) || mean.error > 1e5 * allowed) break;
  }
  if (const auto found = detour ? detour() : std::nullopt) return *found;
  const Problem& base = space->problem();
  const std::size_t axes = base.unknowns.size();
  if (demand.kind != Demand::Kind::Probability && axes > 1 && axes == base.continuous_dimension() &&
      !space->peaks().empty() && !(has_kinks && is_held_by_lattice(space, g))) {
    if (const auto verdict = divergence_of_marginals(base, space->chart(), space->peaks()[0], g))
      return {*verdict, 0, static_cast<int>(axes)};
  }
  if (const auto total = mean_by_spokes(*space, g, 0.9 * last_allowed)) return *total;
  if (const auto total = by_smooth_pieces(*space, g, demand)) return *total;
  Estimate fresh;
  try {
    fresh = integrate_afresh(*space, g);
    if (demand.kind == Demand::Kind::Location) fresh = centred_if_remote(*space, g, fresh);
  } catch (const Refusal&) {
    // The chance of a window as narrow as rounding is noise, of which only the size is known.
    const Nodes::Average rough = average_on(cloud_of(space, 0), g, demand);
    const double size = 10 * (std::abs(rough.mean.value) + rough.spread);
    if (best.error < kInf) return best;
    if (demand.kind != Demand::Kind::Probability || g.bounds().boolean() || !(size < 1e-10)) throw;
    return {rough.mean.value, size, rough.mean.dimension};
  }
  if (demand.kind == Demand::Kind::Probability && fresh.value > 1e100) throw lost_mass();
  // A total that is still unsettled at the end of the doubles is one that never stops growing.
  if (std::abs(fresh.value) > 1e100 && fresh.error > 1e-6 * std::abs(fresh.value))
    return {std::copysign(kInf, fresh.value), 0, fresh.dimension};
  if (!std::isfinite(fresh.value) || !(std::abs(fresh.value - best.value) <= 10 * (fresh.error + best.error)))
    return fresh;
  return better(fresh, best);
}

}  // namespace

std::optional<Estimate> window_probability(const Expr& event, const Expr& leaf, double tolerance,
                                           const std::function<MarginalPtr()>& marginal_of_leaf) {
  if (!event.bounds().boolean() || event.node().lowest != event.node().highest) return std::nullopt;
  const auto window = solve_comparisons(event, leaf);
  if (!window || !(window->lower.value() < window->upper.value())) return std::nullopt;
  const MarginalPtr marginal = marginal_of_leaf();
  // A marginal of the last resort would ask this very question.
  if (!marginal->has_cheap_quantiles()) return std::nullopt;
  const Estimate mass =
      mass_between(marginal->tails(window->lower.value()), marginal->tails(window->upper.value()));
  return mass.error <= tolerance * std::min(0.5, 10 * mass.value) ? std::optional(mass) : std::nullopt;
}

bool needs_draws(const Scene& scene) {
  std::size_t discrete = std::count_if(scene.links.begin(), scene.links.end(),
                                       [](const Link& link) { return link.law.discrete(); });
  for (const SpacePtr& core : scene.cores) discrete += core->rule() == Space::Rule::Sum ? 1 : 0;
  const std::size_t continuous = scene.continuous_dimension();
  return continuous > kMostLatticeAxes || (continuous > 0 && continuous + discrete > kMostLatticeAxes);
}

bool has_drawn_block(const Scene& scene) {
  const auto is_normal = [](const Link& link) { return link.law.is("Normal"); };
  return needs_draws(scene) && std::ranges::all_of(scene.links, is_normal) &&
         any_node(scene.targets[0], [](const Expr& x) { return x.op() == Op::Call; });
}

std::optional<double> divergence_of_target(const Scene& scene) {
  const Expr& g = scene.targets[0];
  if (g.is_constant() || g.bounds().bounded()) return std::nullopt;
  if (scene.is_one_core()) return scene.cores[0]->divergence().verdict(g);
  if (scene.links.size() > kMostProbedDimensions) return std::nullopt;
  const Problem joint = scene.problem();
  const Chart chart(joint);
  const Integrand integrand(chart.log_density, chart.axes);
  return DivergenceTest(joint, chart, integrand, nullptr).verdict(g);
}

Estimate integrate_target(Engine& engine, const Scene& scene, Demand demand, const Detour& detour) {
  const Expr& g = scene.targets[0];
  if (const Expr plain = has_infinite_branch(g) ? given_that(scene.problem().conditions, g) : g;
      !same(plain, g))
    return mean_in(engine, scene, plain, demand);
  const auto dimension = static_cast<int>(scene.continuous_dimension());
  // A chance cannot diverge, though its formula may seem to where the arithmetic breaks down.
  const bool may_diverge = demand.kind != Demand::Kind::Probability && !g.bounds().bounded();
  if (const auto verdict = may_diverge ? divergence_through_link(scene) : std::nullopt)
    return {*verdict + divergence_of_target(scene).value_or(0), 0, dimension};
  if (needs_draws(scene)) {
    if (const auto verdict = may_diverge ? divergence_of_target(scene) : std::nullopt)
      return {*verdict, 0, dimension};
    return by_draws(scene, demand, engine.accuracy().tolerance(std::max(dimension, 4)), engine.accuracy());
  }
  const SpacePtr space = engine.space_of(scene);
  if (const auto verdict = may_diverge ? space->divergence().verdict(g) : std::nullopt)
    return {*verdict, 0, dimension};
  if (const auto probability = by_marginal(engine, scene, space)) return *probability;
  return by_rule(space, g, demand, detour) + Estimate{0, error_near_one(scene, *space)};
}

}  // namespace bayes
