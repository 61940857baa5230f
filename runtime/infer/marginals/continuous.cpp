// The routes to the density of a continuous quantity, tried from the cheapest until one meets the tolerance.

#include "runtime/infer/answer/average.h"
#include "runtime/infer/answer/coincidences.h"
#include "runtime/infer/answer/collapse.h"
#include "runtime/infer/answer/tails.h"
#include "runtime/infer/formula_family.h"
#include "runtime/infer/marginals/by_levels.h"
#include "runtime/infer/marginals/numeric.h"
#include "runtime/marginal/intervals.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/product.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/expr/zeros.h"
#include "stdlib/work/budget.h"

namespace bayes {
namespace {

constexpr std::size_t kMostClosedParts = 8;

bool has_infinite_end(const Link& link) {
  const Bounds range = link.law.bounds();
  return link.law.is_constant() && std::ranges::any_of(std::array{range.lower, range.upper}, [&](double end) {
           return std::isfinite(end) && link.law.log_pdf(end).is(kInf);
         });
}

class Routes {
 public:
  Routes(Engine& engine, Scene scene)
      : engine_(engine), scene_(std::move(scene)), q_(scene_.targets[0]), joint_(scene_.problem()) {}

  MarginalPtr run() {
    const auto may_divide_by_zero = [](const Expr& x) {
      return x.op() == Op::Div && !zero_event(x.arg(1)).is(0);
    };
    if (!needs_draws(scene_) && any_node(q_, may_divide_by_zero)) return by_cdf(values_without_counts(q_));
    if (auto marginal = by_mixture(false)) return marginal;
    if (auto marginal = by_recentring()) return marginal;
    if (auto marginal = by_values()) return marginal;
    if (auto marginal = with_zero_apart()) return marginal;
    if (std::vector<double> atoms = values_without_counts(q_); !atoms.empty())
      return by_cdf(std::move(atoms));
    if (is_extreme_of_links()) return by_cdf();
    const std::size_t dimension = scene_.continuous_dimension();
    if (!needs_draws(scene_)) {
      if (dimension == kMostLatticeAxes && scene_.is_one_core() && has_pole_near_mass()) return by_cdf();
      MarginalPtr marginal;
      try {
        marginal = by_change_of_variable();
      } catch (const Refusal&) {
        // A change of variable can make a density far rougher than the probabilities are.
        if (q_.op() == Op::Variable) throw;
      }
      if (marginal && (q_.op() == Op::Variable || shortfall(*marginal, tolerance(dimension)) <= 1))
        return marginal;
      return by_cdf();
    }
    // A small core is held to the fine tolerance even when the question adds links to it.
    const bool is_nearly_small = dimension == kMostLatticeAxes + 1 && scene_.cores.size() == 1;
    if (scene_.links.size() > 1 && is_nearly_small) {
      if (auto marginal = by_mixture(true)) return marginal;
    }
    if (is_nearly_small && has_closed_tail(scene_)) return by_cdf();
    const bool has_sd = !any_node(q_, has_pole) || !divergence_of_target(scene_.about({square(q_)}));
    return sampled_marginal(Draws(scene_), q_, tolerance(std::max<std::size_t>(dimension, 4)), has_sd);
  }

 private:
  [[nodiscard]] double tolerance(std::size_t dimension) const {
    return engine_.accuracy().tolerance(dimension);
  }

  MarginalPtr by_cdf(std::vector<double> atoms = {}) {
    return cdf_marginal(Engine::for_scenes(engine_.accuracy()), scene_, guess_of(q_, joint_),
                        std::move(atoms), true);
  }

  /// Then its density has a long, thin neck, but its probabilities are smooth on each side of the pole.
  [[nodiscard]] bool has_pole_near_mass() const {
    return has_pole(q_) && scene_.cores[0]->rule() == Space::Rule::Lattice &&
           changes_sign_within(q_.arg(1), joint_.unknowns, 6.5);
  }

  /// Then its cdf is a product of their tails, given one more unknown at most.
  [[nodiscard]] bool is_extreme_of_links() const {
    const auto is_plain = [&](const Link& link) {
      return scene_.is_childless(link) && !has_costly_tails(link.law);
    };
    if (scene_.links.size() < 2 || !any_node(q_, is_extreme) || !std::ranges::all_of(scene_.links, is_plain))
      return false;
    const Expr limit = Expr::variable(scene_.next_id, Bounds::open(-kInf, kInf));
    return std::ranges::any_of(std::array{less_equal(q_, limit), less(limit, q_)}, [&](const Expr& event) {
      Scene rest = scene_.about({event});
      while (take_tail(rest)) checkpoint();
      return rest.continuous_dimension() <= 1 && rest.links.size() + 2 <= scene_.links.size();
    });
  }

  Unknown point() {
    Expr narrowed = q_;
    // Censoring leaves a link a narrower range than its variable was declared with.
    for (const Link& link : scene_.links)
      narrowed = substitute(narrowed, link.id(),
                            Expr::variable(link.id(), overlap(link.law.bounds(), link.leaf.bounds())));
    const Bounds bounds = tight_bounds(narrowed);
    return {scene_.new_variable(Bounds::open(bounds.lower, bounds.upper)), guess_of(q_, joint_)};
  }

  /// The quantity's log density given everything but one variable, as a factor to multiply by: the conditions
  /// that keep the solved variable in its range, and the Jacobian.
  static Expr log_jacobian(const Expr& solved, const Expr& leaf, VarId point) {
    const Bounds& bounds = leaf.bounds();
    const Expr inside = both(bounds.lower > -kInf ? less(bounds.lower, solved) : 1.0,
                             bounds.upper < kInf ? less(solved, bounds.upper) : 1.0);
    return select(inside, log(abs(derivative(solved, point))), -kInf);
  }

  [[nodiscard]] bool can_solve_for(const Link& link) const {
    return !link.law.has_atoms() && scene_.is_childless(link) && strict_inverse(q_, link.id(), 0.0);
  }

  /// The quantity's log density at a point, given everything but one link.
  [[nodiscard]] Expr given_the_rest(const Link& link, const Unknown& at) const {
    const Expr solved = strict_inverse(q_, link.id(), at.leaf).value().x;
    return link.law.log_pdf(solved) + log_jacobian(solved, link.leaf, at.id());
  }

  /// Averages the density given everything but one link.
  MarginalPtr by_mixture(bool may_add_links) {
    const auto is_used = [&](const Link& link) { return depends_on(q_, link.id()); };
    if (!may_add_links && std::ranges::count_if(scene_.links, is_used) > 1) return nullptr;
    for (const Link& link : scene_.links) {
      if (!can_solve_for(link)) continue;
      const Unknown at = point();
      const Expr log_density = given_the_rest(link, at);
      Scene rest = scene_.about({log_density});
      if ((rest.links.empty() && rest.cores.empty()) || (!rest.links.empty() && !may_add_links)) continue;
      const bool is_drawn = needs_draws(rest);
      const auto draws = is_drawn ? std::optional(Draws(rest)) : std::nullopt;
      const SpacePtr space = is_drawn ? nullptr : engine_.space_of(rest);
      const double wanted = tolerance(is_drawn ? 4 : rest.continuous_dimension());
      if (space && space->rule() == Space::Rule::Lattice && space->chart().axes.size() > 1)
        return by_lattice(space, log_density, at, wanted, [&] { return spreader_of(link, *space, q_); });
      for (int refinement = 0;;) {
        const Cloud cloud = is_drawn ? draws->at(refinement) : cloud_of(space, refinement);
        if (cloud.nodes && cloud.nodes->kind == Nodes::Kind::Listed &&
            cloud.nodes->size() <= kMostClosedParts && same(q_, link.leaf) && rest.links.empty() &&
            !has_costly_tails(link.law)) {
          return closed_mixture(cloud, link.law);
        }
        MarginalPtr marginal = cloud.nodes ? mixture_marginal(cloud, log_density, at, wanted) : nullptr;
        const double excess = marginal ? shortfall(*marginal, wanted) : kInf;
        if (excess <= 1) return marginal;
        if (is_drawn ? !marginal || refinement >= 6 || !draws->can_improve(refinement, excess)
                     : !marginal || refinement == 2 || (excess > 1000 && rest.continuous_dimension() > 1))
          break;
        refinement = is_drawn ? draws->refinement_after(refinement, excess) : refinement + 1;
      }
      return nullptr;
    }
    return nullptr;
  }

  /// The unknown of a space that widens a link most, if that is plain.
  static std::optional<std::size_t> spreader_of(const Link& link, const Space& space, const Expr& q) {
    const auto variance = link.law.variance();
    if (!variance) return std::nullopt;
    const Expr scale = substitute(derivative(q, link.id()), link.id(), 0.0) * sqrt(*variance);
    const auto is_inside = [&](VarId id) { return space.position_of(id).has_value(); };
    if (!std::ranges::all_of(variables_of(scale), is_inside)) return std::nullopt;
    const std::vector<double> moves = swings(values_around(scale, space.problem().unknowns, 1));
    return std::ranges::max_element(moves) - moves.begin();
  }

  /// Refines the axis that is to blame, for as long as the error falls fast. Along any but the spreader, a
  /// large error means that the link is too narrow for any lattice.
  static MarginalPtr by_lattice(const SpacePtr& space, const Expr& log_density, const Unknown& at,
                                double wanted, const std::function<std::optional<std::size_t>()>& spreader) {
    constexpr int kMostShrinkings = 4;
    Space::Shrinkings shrinkings = {};
    double before = kInf;
    for (int attempt = 0; attempt <= kMostShrinkings; ++attempt) {
      const Lattice* lattice = attempt == 0 ? space->lattice(0) : space->shrunk_lattice(shrinkings);
      if (lattice == nullptr) break;
      const auto [marginal, axis] = mixture_on_lattice(space, *lattice, log_density, at, wanted);
      const double excess = marginal ? shortfall(*marginal, wanted) : kInf;
      if (excess <= 1) return marginal;
      if (!(excess < before / (excess < 30 ? 1.5 : 6)) || (excess > 100 && axis != spreader().value_or(axis)))
        break;
      before = excess;
      ++shrinkings[axis];
    }
    return nullptr;
  }

  static MarginalPtr closed_mixture(const Cloud& cloud, const Distribution& law) {
    std::vector<Estimate> weights;
    std::vector<MarginalPtr> parts;
    for (std::size_t i = 0; i < cloud.nodes->size(); ++i) {
      weights.push_back({cloud.nodes->weights[i], 2 * cloud.nodes->doubts[i]});
      parts.push_back(closed_marginal(law.map([&](const Expr& arg) {
        const double value = cloud.values({&arg, 1})[i];
        return arg.is_constant() ? arg : Expr(Estimate{value, 4 * kEpsilon * std::abs(value)});
      })));
    }
    return mixed_marginal(std::move(weights), std::move(parts));
  }

  /// Whether the solution jumps, or puts a pole in the new density at a place that moves.
  [[nodiscard]] bool is_awkward(const Inverse& inverse, VarId id) const {
    return !inverse.monotone || any_node(inverse.x, [](const Expr& x) { return x.op() == Op::Sqrt; }) ||
           std::ranges::any_of(scene_.links,
                               [&](const Link& link) { return link.id() == id && has_infinite_end(link); });
  }

  /// Makes the quantity an unknown in place of the one that moves it most.
  MarginalPtr by_change_of_variable() {
    if (q_.op() == Op::Variable) {
      const SpacePtr space = engine_.space_of(scene_);
      return unknown_marginal(engine_, space, space->position_of(q_.ids()[0]).value());
    }
    const std::vector<double> moves = swings(values_around(q_, joint_.unknowns, 1));
    const Unknown at = point();
    std::optional<std::size_t> chosen;
    double best = 0;
    for (std::size_t j = 0; j < moves.size(); ++j) {
      const Unknown& unknown = joint_.unknowns[j];
      const auto inverse = unknown.discrete() ? std::nullopt : strict_inverse(q_, unknown.id(), at.leaf);
      const double merit =
          !inverse ? 0 : (moves[j] + 1e-300) * (is_awkward(*inverse, unknown.id()) ? 1e-3 : 1);
      if (merit > best) std::tie(chosen, best) = std::pair(j, merit);
    }
    if (!chosen) return by_levels(at, true);
    const Expr& leaf = joint_.unknowns[*chosen].leaf;
    const Expr solved = strict_inverse(q_, leaf.ids()[0], at.leaf).value().x;
    const Problem problem = in_place_of(*chosen, at, solved, log_jacobian(solved, leaf, at.id()));
    // If no lattice suits the new density, level sets cost far less than a nested rule.
    if (auto marginal = by_lattice_alone(problem)) return marginal;
    if (auto marginal = by_levels(at, false)) return marginal;
    return unknown_marginal(engine_, engine_.space_of(problem), 0);
  }

  [[nodiscard]] bool has_continuous_axes() const {
    return joint_.unknowns.size() > 1 && joint_.continuous_dimension() == joint_.unknowns.size();
  }

  /// That of the first unknown.
  [[nodiscard]] MarginalPtr by_lattice_alone(const Problem& problem) const {
    if (!has_continuous_axes()) return nullptr;
    try {
      const auto engine = Engine::for_scenes({.requested = engine_.accuracy().requested, .most_work = 0});
      MarginalPtr marginal = unknown_marginal(*engine, engine->space_of(problem), 0);
      return marginal && shortfall(*marginal, tolerance(problem.unknowns.size())) <= 1 ? marginal : nullptr;
    } catch (const Refusal&) {
      return nullptr;
    }
  }

  MarginalPtr by_levels(const Unknown& at, bool is_last_hope) {
    return has_continuous_axes()
               ? marginal_by_levels(engine_.space_of(scene_), q_, at.leaf.bounds(), is_last_hope)
               : nullptr;
  }

  [[nodiscard]] Problem in_place_of(std::size_t position, const Unknown& at, const Expr& solved,
                                    const Expr& log_slope) const {
    Problem problem = joint_;
    const VarId id = problem.unknowns[position].id();
    problem.unknowns.erase(problem.unknowns.begin() + static_cast<std::ptrdiff_t>(position));
    problem.unknowns.insert(problem.unknowns.begin(), at);
    problem.log_density = substitute(problem.log_density, id, solved);
    for (Expr& condition : problem.conditions) condition = substitute(condition, id, solved);
    problem.multiply(log_slope);
    return problem;
  }

  MarginalPtr by_recentring() {
    if (scene_.links.size() != 1 || scene_.cores.size() != 1) return nullptr;
    const Link& link = scene_.links[0];
    std::optional<std::array<Expr, 2>> frame = joint_.unknowns.back().frame;
    const auto mean = link.law.mean();
    const auto variance = link.law.variance();
    if (!frame && mean && variance) frame = {*mean, sqrt(*variance)};
    if (!frame || !can_solve_for(link)) return nullptr;
    const auto at_centre = [&](const Expr& x) { return substitute(x, link.id(), (*frame)[0]); };
    const Unknown at = point();
    const Space& core = *scene_.cores[0];
    NarrowLink narrow{
        given_the_rest(link, at), {at_centre(q_), at_centre(derivative(q_, link.id())) * (*frame)[1]}, {}};
    if (mean && variance && std::isfinite(values_around(*variance, core.problem().unknowns, 0)[0]))
      narrow.mean = substitute(q_, link.id(), *mean);
    return recentred_marginal(engine_, core, narrow, at);
  }

  /// One case for each likely value of a discrete unknown that has no parents.
  MarginalPtr by_values() {
    constexpr double kMostCases = 300;
    for (const Unknown& unknown : joint_.unknowns) {
      const Scene own = unknown.discrete() ? scene_.about({unknown.leaf}) : Scene{};
      const bool is_alone = own.links.size() + own.cores.size() == 1 &&
                            (own.cores.empty() || own.cores[0]->chart().axes.size() == 1);
      auto atoms = is_alone ? list_atoms(*marginal_in(engine_, own), 1e-13, 1e5) : std::nullopt;
      if (atoms) std::erase_if(*atoms, [](const Atom& atom) { return atom.probability.value < 1e-13; });
      if (!atoms || static_cast<double>(atoms->size()) > kMostCases) continue;
      std::vector<Estimate> weights;
      std::vector<MarginalPtr> parts(atoms->size());
      for (const Atom& atom : *atoms) weights.push_back(atom.probability + Estimate{0, 1e-13});
      parallel_for(parts.size(), [&](std::size_t i) {
        Scene fixed = scene_;
        fixed.replace(unknown.id(), (*atoms)[i].value);
        parts[i] = marginal_in(engine_, std::move(fixed));
      });
      return mixed_marginal(std::move(weights), std::move(parts));
    }
    return nullptr;
  }

  /// A count that multiplies a rate can be divided by, once its chance to be 0 is set aside.
  MarginalPtr with_zero_apart() {
    for (std::size_t j = 0; j < scene_.links.size(); ++j) {
      const auto& [leaf, law] = scene_.links[j];
      const auto is_multiple = [&](const Expr& x) {
        return x.op() == Op::Mul && has_operand(x, scene_.links[j].leaf);
      };
      if (!law.is_constant() || !leaf.bounds().integer || leaf.bounds().lower != 0 ||
          !any_node(q_, is_multiple))
        continue;
      const std::array parts = {make("Point", {0.0}), make("Truncated", {1.0, kInf}, {law})};
      const std::array weights = {exp(law.log_cdf(0.0)).estimate(), exp(law.log_sf(0.0)).estimate()};
      const auto marginal = [&](std::size_t k) {
        return marginal_in(engine_, with_alternative(scene_, j, parts[k]));
      };
      return weights[0].value == 0 ? marginal(1)
                                   : mixed_marginal({weights[0], weights[1]}, {marginal(0), marginal(1)});
    }
    return nullptr;
  }

  Engine& engine_;
  Scene scene_;
  Expr q_;
  Problem joint_;
};

}  // namespace

bool has_closed_tail(const Scene& scene) {
  const Expr below = less(scene.targets[0], Expr::variable(scene.next_id, {}));
  return std::ranges::any_of(scene.links, [&](const Link& link) {
    return scene.is_childless(link) && !has_costly_tails(link.law) && solve_comparison(below, link.leaf);
  });
}

Guess guess_of(const Expr& q, const Problem& joint) {
  for (const Unknown& unknown : joint.unknowns) {
    if (same(unknown.leaf, q)) return unknown.guess;
  }
  const std::vector<double> values = values_around(q, joint.unknowns, 1);
  double spread = 0;
  for (const double swing : swings(values)) spread = std::hypot(spread, swing);
  return {values[0] - spread, values[0], values[0] + spread};
}

MarginalPtr continuous_marginal(Engine& engine, Scene scene) {
  return Routes(engine, std::move(scene)).run();
}

}  // namespace bayes
