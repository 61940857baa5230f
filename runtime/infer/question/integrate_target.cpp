// A numerical expectation first reuses the nodes of the scene's density. If those cannot follow the formula,
// because it has a jump or its weight lies in a tail, formula times density is integrated as a density of its
// own.

#include <numeric>

#include "runtime/infer/marginals/numeric.h"
#include "runtime/infer/question/average.h"
#include "runtime/infer/question/draws.h"
#include "runtime/infer/question/product.h"
#include "runtime/infer/space/marginal_tails.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr std::size_t kMostProbedDimensions = 120;

Estimate better(const Estimate& a, const Estimate& b) {
  return std::isfinite(b.value) && !(a.error <= b.error) ? b : a;
}

/// The integral of g, which is positive where the product's conditions hold, against the normalised density.
Estimate integrate_positive(const Problem& base, Estimate log_total, const Product& g, Accuracy accuracy) {
  Problem problem = base;
  problem.known.reset();
  problem.conditions.insert(problem.conditions.end(), g.conditions.begin(), g.conditions.end());
  for (const Expr& factor : g.factors) problem.multiply(log(abs(factor)));
  const Space space(std::move(problem), accuracy);
  const bool diverges = space.profile().diverges_inside && !g.formula().bounds().bounded();
  const Estimate log_integral = diverges ? Estimate{kInf, 0, 2} : space.log_integral();
  const int dimension = std::max(log_integral.dimension, log_total.dimension);
  if (log_integral.value == -kInf) return {0, 0, dimension};
  return exp(log_integral - log_total);
}

Estimate integrate_afresh(const Problem& base, Estimate log_total, const Expr& g, Accuracy accuracy) {
  const Product whole(g);
  Expr value = 1.0;
  for (const Expr& factor : whole.factors) value = value * factor;
  Estimate total;
  for (const double sign : {1.0, -1.0}) {
    const Bounds bounds = (sign * value).bounds();
    if (bounds.upper <= 0) continue;
    Product side = whole;
    if (bounds.lower < 0) side.conditions.push_back(less(0.0, sign * value));
    total = total + Estimate{sign} * integrate_positive(base, log_total, side, accuracy);
  }
  return total;
}

/// The formula as a sum of pieces without corners, whose conditions can become the bounds of a lattice. It
/// stays whole if that would take many.
std::vector<Expr> smooth_pieces(const Expr& g) {
  constexpr int kMostSplits = 12;
  std::vector<Expr> smooth;
  std::vector<Expr> waiting = {g};
  for (int splits = 0; !waiting.empty();) {
    const Expr piece = waiting.back();
    waiting.pop_back();
    std::vector<Expr> parts = sides_of_corner(piece);
    if (parts.empty()) parts = Product(piece).pieces(false);
    if (parts.empty()) parts = sides_of_pole(piece);
    if (parts.empty() && !piece.is(0)) smooth.push_back(piece);
    if (!parts.empty() && ++splits > kMostSplits) return {g};
    waiting.insert(waiting.end(), parts.begin(), parts.end());
  }
  return smooth;
}

/// The error that an average may have.
double allowance(const Expr& g, const Nodes::Average& average, Demand demand, double tolerance) {
  const double size = std::abs(average.mean.value);
  const bool keeps_sign = g.bounds().lower >= 0 || g.bounds().upper <= 0;
  // A variance within twice the tolerance gives a standard deviation within it.
  if (demand.kind == Demand::Kind::Variance) return 1.8 * tolerance * (size + demand.hidden);
  if (demand.kind == Demand::Kind::Probability)
    return tolerance * (average.mean.dimension > 3 ? std::min(0.5, 10 * size) : size);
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

/// Whether the formula grows so fast in the tails, against the fall of the weights, that the nodes stop too
/// soon.
bool outgrows_nodes(const Nodes& nodes, std::span<const double> values, const Nodes::Average& average,
                    double hidden) {
  const double scale = average.spread + hidden;
  const double top = largest(nodes.weights);
  const double most_power = nodes.log_integral.dimension == 3 ? 0.5 : 0.42;
  const double least_size = scale * std::pow(1e8, most_power);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const double size = std::abs(values[i] - average.mean.value);
    if (size < least_size || nodes.weights[i] > 1e-8 * top || nodes.weights[i] * size < 1e-16 * scale)
      continue;
    if (std::log(size / scale) > most_power * std::log(top / nodes.weights[i])) return true;
  }
  return false;
}

Nodes::Average average_on(const Cloud& cloud, const Expr& g, Demand demand,
                          const std::optional<Control>& control = {}) {
  const std::vector<double> values = cloud.values({&g, 1});
  Nodes::Average average = cloud.nodes->average(values);
  if (cloud.nodes->kind != Nodes::Kind::Scrambled &&
      outgrows_nodes(*cloud.nodes, values, average, demand.hidden))
    average.mean.error = kInf;
  if (control)
    average.mean = better(average.mean, controlled_mean(*cloud.nodes, values, average.mean.value, *control));
  const Estimate own_noise = noise_of(g);
  average.mean.error +=
      2 * cloud.noise * average.spread +
      own_noise.error * std::min(average.spread + std::abs(average.mean.value), 2 * average.spread + 1);
  average.mean.dimension = std::max(average.mean.dimension, own_noise.dimension);
  return average;
}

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
    // Among n points, an event with probability below 7 / n may not show at all.
    if (g.bounds().integer || average.spread == 0)
      result.error +=
          7 / effective_size(cloud.nodes->weights) * (is_probability ? 1 : 1 + std::abs(result.value));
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
    return rare.value > 0 && std::abs(rare.value - result.value) <= rare.error + result.error
               ? better(result, rare)
               : result;
  } catch (const Refusal&) {
    return result;
  }
}

/// The probability that one unknown lies in a fixed window, unless it is too small for the marginal's digits.
std::optional<Estimate> by_marginal(Engine& engine, const SpacePtr& space, const Expr& event) {
  const auto position = space->position_of(event.node().lowest);
  if (space->chart().axes.size() < 3 || space->rule() != Space::Rule::Lattice || !event.bounds().boolean() ||
      event.node().lowest != event.node().highest || !position)
    return std::nullopt;
  Window window;
  for (const Expr& condition : conjuncts(event)) {
    const auto solved = solve_comparison(condition, space->problem().unknowns[*position].leaf);
    if (!solved) return std::nullopt;
    window.intersect(*solved);
  }
  if (!(window.lower.value() < window.upper.value())) return std::nullopt;
  const MarginalPtr marginal = unknown_marginal(engine, space, *position);
  const Estimate mass =
      mass_between(marginal->tails(window.lower.value()), marginal->tails(window.upper.value()));
  return mass.error <= space->tolerance() * std::min(0.5, 10 * mass.value) ? std::optional(mass)
                                                                           : std::nullopt;
}

/// A bound bends its unknown's axis, and with it any ridge that the unknown shares with others. So those that
/// no condition involves go last, and are measured from their regression on the rest.
Problem straightened(const Space& space, const Expr& g) {
  Problem problem = space.problem();
  const std::size_t n = problem.unknowns.size();
  if (space.rule() != Space::Rule::Lattice) return problem;
  const Peak& peak = space.peaks()[0];
  const auto is_own_axis = [&](std::size_t j) { return space.chart().unknowns[j].op() == Op::Variable; };
  const std::vector<Expr> conditions = Product(g).conditions;
  std::vector<std::size_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  const auto free = std::ranges::stable_partition(order, [&](std::size_t j) {
    return !is_own_axis(j) || std::ranges::any_of(conditions, [&](const Expr& x) {
      return depends_on(x, problem.unknowns[j].id());
    });
  });
  // A fixed bound goes outside, or else it would meet another in a corner.
  const auto others = std::ranges::stable_partition(order.begin(), free.begin(), [&](std::size_t j) {
    return std::ranges::any_of(
        conditions, [&](const Expr& x) { return variables_of(x) == std::vector{problem.unknowns[j].id()}; });
  });
  const bool has_both = others.begin() != order.begin() && conditions.size() > 1;
  if (!has_both && !space.lattice(0)->frame.sheared) return problem;
  Matrix covariance;
  for (const std::size_t j : order) {
    for (const std::size_t k : order) covariance.push_back(peak.covariance[j * n + k]);
  }
  const auto factor = cholesky(covariance, n);
  if (!factor || conditions.empty() || !problem.conditions.empty()) return problem;
  const Matrix inverse = inverse_of_lower(*factor, n);
  for (std::size_t j = 0; j < n; ++j) {
    problem.unknowns[j] = space.problem().unknowns[order[j]];
    if (j + free.size() < n) continue;
    const double sd = (*factor)[j * n + j];
    Expr centre = peak.point[order[j]];
    for (std::size_t k = 0; k < j; ++k) {
      if (is_own_axis(order[k]))
        centre = centre - sd * inverse[j * n + k] * (problem.unknowns[k].leaf - peak.point[order[k]]);
    }
    problem.unknowns[j].frame = {centre, sd};
  }
  return problem;
}

/// Whether the nodes give the expectation roughly, which shows that it is not lost in a tail.
bool is_held_by_lattice(const SpacePtr& space, const Expr& g) {
  if (space->lattice(0) == nullptr) return false;
  const Nodes::Average rough = average_on(cloud_of(space, 0), g, {});
  return rough.mean.error < 0.05 * rough.spread;
}

/// A condition as a bound that a chart can take, if it solves to one that is infinite only beyond the
/// lattice.
std::optional<Expr> as_finite_bound(const Space& space, const Expr& condition) {
  const std::vector<Unknown>& unknowns = space.problem().unknowns;
  const auto last = std::find_if(unknowns.rbegin(), unknowns.rend(),
                                 [&](const Unknown& x) { return depends_on(condition, x.id()); });
  const auto window = last == unknowns.rend() ? std::nullopt : solve_comparison(condition, last->leaf);
  if (!window || window->lower.is(-kInf) == window->upper.is(kInf)) return std::nullopt;
  const Expr& bound = window->upper.is(kInf) ? window->lower : window->upper;
  const auto is_finite = [](double x) { return std::isfinite(x); };
  if (bound.is_constant() || bound.bounds().finite() ||
      !std::ranges::all_of(space.values({&bound, 1}, *space.nodes(0)), is_finite))
    return std::nullopt;
  const Expr held = min(max(bound, -1e300), 1e300);
  return window->upper.is(kInf) ? less(held, last->leaf) : less(last->leaf, held);
}

Estimate integrate_afresh(const Space& space, const Expr& g) {
  return integrate_afresh(straightened(space, g), space.problem().known.value_or(space.log_integral()), g,
                          space.accuracy());
}

/// On a lattice for each piece. Nothing if that misses the tolerance.
std::optional<Estimate> by_smooth_pieces(const Space& space, const Expr& g, Demand demand) {
  if (space.rule() != Space::Rule::Lattice || space.chart().axes.size() == 1) return std::nullopt;
  std::vector<Expr> pieces = smooth_pieces(g);
  bool trusts_lattice = false;
  for (Expr& piece : pieces) {
    Product product(piece);
    for (Expr& condition : product.conditions) {
      const auto bound = as_finite_bound(space, condition);
      trusts_lattice = trusts_lattice || bound;
      condition = bound.value_or(condition);
    }
    piece = trusts_lattice ? product.formula() : piece;
  }
  if (pieces.size() == 1 && !trusts_lattice && same(pieces[0], g)) return std::nullopt;
  Estimate total{0, 0, space.log_integral().dimension};
  try {
    for (const Expr& piece : pieces) total = total + integrate_afresh(space, piece);
  } catch (const Refusal&) {
    // A piece may be a sliver that rounding made.
    return std::nullopt;
  }
  const Nodes& nodes = *space.nodes(0);
  const std::vector<double> values = space.values({&g, 1}, nodes);
  // What lies beyond the lattice may have been lost.
  if (trusts_lattice) {
    const auto [least, most] = std::ranges::minmax(values);
    total.error += nodes.total_doubt() * (g.bounds().boolean() ? 1 : std::max(-least, most));
  }
  const double size = std::abs(total.value);
  const double scale = demand.kind == Demand::Kind::Probability ? std::min(0.5, 10 * size)
                       : demand.kind == Demand::Kind::Location  ? std::max(size, nodes.average(values).spread)
                                                                : size;
  return total.error <= space.tolerance() * scale && std::isfinite(size) && (size > 0 || !trusts_lattice)
             ? std::optional(total)
             : std::nullopt;
}

Estimate by_rule(const SpacePtr& space, const Expr& g, Demand demand) {
  const double tolerance = space->tolerance();
  constexpr int kMostRefinements = 2;
  const bool is_listed = space->rule() == Space::Rule::Sum;
  const bool has_kinks = !is_listed && !kinks_of(g).empty();
  const Expr on_axes = space->chart().on_axes(g);
  const bool has_one_axis = on_axes.node().lowest == on_axes.node().highest;
  const auto axis = has_one_axis ? space->position_of(on_axes.node().lowest) : std::nullopt;
  Estimate best{kNaN, kInf};
  for (int refinement = 0; refinement <= kMostRefinements; ++refinement) {
    const Lattice* lattice = space->lattice(refinement);
    if (has_kinks && lattice == nullptr) break;
    const Cloud cloud =
        lattice != nullptr ? cloud_on(space, &lattice->nodes(axis)) : cloud_of(space, refinement);
    if (!cloud.nodes) break;
    const double negligible = 1e-4 * tolerance;
    if (has_kinks && has_kink_among(on_axes, space->integrand().ids(), *cloud.nodes, negligible)) break;
    Nodes::Average average = average_on(cloud, g, demand);
    Estimate& mean = average.mean;
    if (is_listed && !std::isfinite(mean.value)) return mean;
    if (mean.error == kInf || (is_listed && cloud.nodes->total_doubt() > 1e-9)) break;
    if (!std::isfinite(mean.value) || (mean.value == 0 && average.spread == 0)) break;
    if (lattice != nullptr && g.op() != Op::Variable) {
      const Nodes& coarser =
          (refinement == 0 ? lattice->coarser.get() : space->lattice(refinement - 1))->nodes(axis);
      mean.error = std::max(
          mean.error, lattice->unsettled *
                          std::abs(coarser.average(space->values({&g, 1}, coarser)).mean.value - mean.value));
    }
    // Beyond a kink that the nodes barely reach, the formula could be anything.
    if (has_kinks)
      mean.error += (negligible + cloud.nodes->total_doubt()) *
                    (std::abs(mean.value) + average.spread +
                     (g.bounds().bounded() ? g.bounds().upper - g.bounds().lower : 0));
    if (any_node(g, [](const Expr& x) { return x.op() == Op::Call && x.size() == 1; }))
      mean.error += 2 * space->at_peak(g).error;
    const double allowed = allowance(g, average, demand, tolerance);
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
  const Problem& base = space->problem();
  const std::size_t axes = base.unknowns.size();
  if (demand.kind != Demand::Kind::Probability && axes > 1 && axes == base.continuous_dimension() &&
      !space->peaks().empty() && !(has_kinks && is_held_by_lattice(space, g))) {
    if (const auto verdict = divergence_of_marginals(base, space->chart(), space->peaks()[0], g))
      return {*verdict, 0, static_cast<int>(axes)};
  }
  if (const auto total = by_smooth_pieces(*space, g, demand)) return *total;
  Estimate fresh;
  try {
    fresh = integrate_afresh(*space, g);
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

Estimate rare_probability(const Problem& problem, Estimate log_total, const Expr& event, double tolerance) {
  return integrate_positive(problem, log_total, Product(event), {tolerance / kEvidenceShare});
}

bool needs_draws(const Scene& scene) {
  std::size_t discrete = std::count_if(scene.links.begin(), scene.links.end(),
                                       [](const Link& link) { return link.law.discrete(); });
  for (const SpacePtr& core : scene.cores) discrete += core->rule() == Space::Rule::Sum ? 1 : 0;
  const std::size_t continuous = scene.continuous_dimension();
  return continuous > kMostLatticeAxes || (continuous > 0 && continuous + discrete > kMostLatticeAxes);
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

Estimate integrate_target(Engine& engine, const Scene& scene, Demand demand) {
  const Expr& g = scene.targets[0];
  const auto dimension = static_cast<int>(scene.continuous_dimension());
  // A chance cannot diverge, though its formula may seem to where the arithmetic breaks down.
  const bool may_diverge = demand.kind != Demand::Kind::Probability && !g.bounds().bounded();
  if (needs_draws(scene)) {
    if (const auto verdict = may_diverge ? divergence_of_target(scene) : std::nullopt)
      return {*verdict, 0, dimension};
    return by_draws(scene, demand, engine.accuracy().tolerance(std::max(dimension, 4)), engine.accuracy());
  }
  const SpacePtr space = engine.space_of(scene);
  if (const auto verdict = may_diverge ? space->divergence().verdict(g) : std::nullopt)
    return {*verdict, 0, dimension};
  if (const auto probability = by_marginal(engine, space, g)) return *probability;
  return by_rule(space, g, demand);
}

}  // namespace bayes
