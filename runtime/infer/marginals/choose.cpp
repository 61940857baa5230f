// Picks the cheapest way to a quantity's distribution that meets the tolerance.

#include <utility>

#include "runtime/infer/formula_family.h"
#include "runtime/infer/marginals/numeric.h"
#include "runtime/infer/plan/cases.h"
#include "runtime/infer/question/average.h"
#include "runtime/infer/question/collapse.h"
#include "runtime/infer/space/hermite_integral.h"
#include "stdlib/distributions/family.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/work/budget.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr std::size_t kMostAtomPlaces = 2000;
constexpr std::size_t kMostClosedParts = 8;

/// The constants at which a piecewise formula may rest.
void add_plateaus(const Expr& x, std::vector<double>& places) {
  std::vector<Expr> sides;
  const Expr* piecewise = nullptr;
  visit(x, [&](const Expr& node) {
    const Op op = node.op();
    if (piecewise == nullptr && node.size() == 1 &&
        (op == Op::Max || op == Op::Min || op == Op::Select ||
         (node.bounds().boolean() && op != Op::Constant)))
      piecewise = &node;
    return piecewise == nullptr && op != Op::Call;
  });
  if (x.is_constant()) places.push_back(x.value());
  if (piecewise == nullptr || places.size() > kMostAtomPlaces || x.depth() > 30) return;
  sides = piecewise->bounds().boolean()
              ? std::vector<Expr>{0.0, 1.0}
              : std::vector{piecewise->args().rbegin()[1], piecewise->args().back()};
  for (const Expr& side : sides) {
    places.push_back(kNaN);
    add_plateaus(
        rewrite(
            x, [&](const Expr& node) { return same(node, *piecewise) ? std::optional(side) : std::nullopt; }),
        places);
  }
}

class Chooser {
 public:
  Chooser(Engine& engine, Scene scene) : engine_(engine), scene_(std::move(scene)) {
    scene_ = scene_.about(scene_.targets);
    collapse(scene_);
    scene_ = scene_.about(scene_.targets);
    q_ = scene_.targets[0];
    leaves_ = leaves_of({&q_, 1});
  }

  MarginalPtr run() {
    if (q_.is_constant()) return atomic_marginal({{q_.value(), {1}}});
    if (auto marginal = closed()) return marginal;
    if (auto marginal = mapped()) return marginal;
    if (auto marginal = by_alternatives()) return marginal;
    if (scene_.continuous_dimension() == 0 && (!q_.bounds().integer || scene_.links.size() != 1 ||
                                               !same(q_, scene_.links[0].leaf) || scene_.cores.empty()))
      return listed(scene_);
    const bool is_discrete =
        q_.bounds().integer ||
        std::all_of(leaves_.begin(), leaves_.end(), [](const Expr& leaf) { return leaf.bounds().integer; });
    if (is_discrete) return by_cdf(q_.bounds().integer ? std::vector<double>{} : discrete_values(), false);
    std::vector<double> plateaus;
    add_plateaus(q_, plateaus);
    std::erase_if(plateaus, [](double x) { return !std::isfinite(x); });
    if (!plateaus.empty() || std::any_of(scene_.links.begin(), scene_.links.end(), [](const Link& link) {
          return has_alternatives(link) && link.law.has_atoms();
        })) {
      for (const Link& link : scene_.links) {
        for (const Expr& point :
             same(link.leaf, q_) ? link.law.family->points(link.law) : std::vector<Expr>{}) {
          if (point.is_constant()) plateaus.push_back(point.value());
        }
      }
      return by_cdf(std::move(plateaus), true);
    }
    return continuous();
  }

 private:
  [[nodiscard]] double tolerance(std::size_t dimension) const {
    return engine_.accuracy().tolerance(dimension);
  }

  [[nodiscard]] MarginalPtr closed() const {
    const bool is_closed = scene_.links.size() == 1 && scene_.cores.empty() && same(q_, scene_.links[0].leaf);
    return is_closed && !has_costly_tails(scene_.links[0].law) ? closed_marginal(scene_.links[0].law)
                                                               : nullptr;
  }

  /// A monotone function of one variable.
  MarginalPtr mapped() {
    if (leaves_.size() != 1 || q_.op() == Op::Variable) return nullptr;
    const VarId id = leaves_[0].ids()[0];
    if (leaves_[0].bounds().integer && (!scene_.cores.empty() || scene_.links.size() > 1)) return nullptr;
    const auto inverse = invert(q_, id, Expr::variable(id, Bounds::open(-kInf, kInf)));
    if (!inverse || !inverse->monotone || !inverse->increasing.is_constant()) return nullptr;
    // A sample is better made of the quantity itself, whose own spread sets the tolerance.
    if (needs_draws(scene_)) return nullptr;
    return mapped_marginal(marginal_in(engine_, scene_.about({leaves_[0]})), id, q_, inverse->x,
                           inverse->increasing.is(1));
  }

  MarginalPtr by_alternatives() {
    const auto is_plain = [](const Link& link) {
      return has_alternatives(link) && std::all_of(link.law.args.begin(), link.law.args.end(),
                                                   [](const Expr& arg) { return arg.is_constant(); });
    };
    const auto link = std::find_if(scene_.links.begin(), scene_.links.end(), is_plain);
    if (link == scene_.links.end() || std::count_if(link, scene_.links.end(), is_plain) > 6) return nullptr;
    std::vector<Estimate> weights;
    std::vector<MarginalPtr> parts;
    for (const auto& [weight, part] : alternatives_of(link->law)) {
      if (!weight.is_constant()) return nullptr;
      weights.push_back(weight.estimate());
      parts.push_back(marginal_in(engine_, with_alternative(scene_, link - scene_.links.begin(), part)));
    }
    return mixed_marginal(std::move(weights), std::move(parts));
  }

  MarginalPtr listed(const Scene& scene) {
    const Cloud cloud = cloud_of(engine_.space_of(scene), 0);
    const std::vector<double> values = cloud.values(scene.targets);
    const Nodes& nodes = *cloud.nodes;
    std::vector<Atom> atoms;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (std::isnan(values[i]))
        throw Refusal("this quantity is undefined for some values that the unknowns may take");
      atoms.push_back({values[i],
                       {nodes.weights[i], 2 * nodes.doubts[i] + 2 * cloud.noise * nodes.weights[i],
                        nodes.log_integral.dimension}});
    }
    return atomic_marginal(std::move(atoms), 1e-22);
  }

  /// The values of a formula in discrete variables, from each one's likely values.
  std::vector<double> discrete_values() {
    std::vector<Expr> formulas = {q_};
    for (const Expr& leaf : leaves_) {
      const auto atoms = list_atoms(*marginal_in(engine_, scene_.about({leaf})), 1e-12, kMostAtomPlaces);
      if (!atoms || atoms->size() * formulas.size() > kMostAtomPlaces) {
        throw Refusal("this quantity takes too many separate values to list",
                      "Ask for its mean, or for probabilities of ranges.");
      }
      for (const Expr& formula : std::exchange(formulas, {})) {
        for (const Atom& atom : *atoms) formulas.push_back(substitute(formula, leaf.ids()[0], atom.value));
      }
    }
    std::vector<double> values;
    for (const Expr& formula : formulas) values.push_back(formula.value());
    std::erase_if(values, [](double x) { return std::isnan(x); });
    return values;
  }

  const Problem& joint() {
    if (!joint_) joint_ = scene_.problem();
    return *joint_;
  }

  /// How far the quantity moves when each unknown does, by one spread.
  std::vector<double> swings(double& middle) {
    const std::vector<double> values = values_around(q_, joint().unknowns, 1);
    middle = values[0];
    std::vector<double> all;
    for (std::size_t i = 1; i < values.size(); i += 2) {
      all.push_back((std::abs(values[i] - middle) + std::abs(values[i + 1] - middle)) / 2);
      if (!std::isfinite(all.back())) all.back() = 0;
    }
    return all;
  }

  Guess guess() {
    if (q_.op() == Op::Variable)
      return std::find_if(joint().unknowns.begin(), joint().unknowns.end(),
                          [&](const Unknown& u) { return same(u.leaf, q_); })
          ->guess;
    double middle = 0;
    double spread = 0;
    for (const double swing : swings(middle)) spread = std::hypot(spread, swing);
    return {middle - spread, middle, middle + spread};
  }

  MarginalPtr by_cdf(std::vector<double> atoms, bool has_density) {
    return cdf_marginal(engine_.twin(), scene_, guess(), std::move(atoms), has_density);
  }

  Unknown point() {
    const Bounds bounds = tight_bounds(q_);
    return {scene_.new_variable(Bounds::open(bounds.lower, bounds.upper)), guess()};
  }

  /// The quantity's log density given everything but one variable, as a factor to multiply by: the conditions
  /// that keep the solved variable in its range, and the Jacobian.
  static Expr log_jacobian(const Expr& solved, const Expr& leaf, VarId point) {
    const Bounds& bounds = leaf.bounds();
    const Expr inside = both(bounds.lower > -kInf ? less(bounds.lower, solved) : 1.0,
                             bounds.upper < kInf ? less(solved, bounds.upper) : 1.0);
    return select(inside, log(abs(derivative(solved, point))), -kInf);
  }

  /// Averages the density given everything but one link.
  MarginalPtr by_mixture(bool may_add_links) {
    for (const Link& link : scene_.links) {
      if (link.law.has_atoms() || !scene_.is_childless(link) || !invert(q_, link.id(), 0.0)) continue;
      const Unknown at = point();
      const Expr solved = invert(q_, link.id(), at.leaf).value().x;
      const Expr log_density = link.law.log_pdf(solved) + log_jacobian(solved, link.leaf, at.id());
      Scene rest = scene_.about({log_density});
      if ((rest.links.empty() && rest.cores.empty()) || (!rest.links.empty() && !may_add_links)) continue;
      const bool is_drawn = needs_draws(rest);
      const auto draws = is_drawn ? std::optional(Draws(rest)) : std::nullopt;
      const SpacePtr space = is_drawn ? nullptr : engine_.space_of(rest);
      const double wanted = tolerance(is_drawn ? 4 : rest.continuous_dimension());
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

  /// Makes the quantity an unknown in place of the one that moves it most.
  MarginalPtr by_change_of_variable() {
    if (q_.op() == Op::Variable) {
      const SpacePtr space = engine_.space_of(scene_);
      return unknown_marginal(engine_, space, space->position_of(q_.ids()[0]).value());
    }
    double middle = 0;
    const std::vector<double> moves = swings(middle);
    const Unknown at = point();
    std::optional<std::size_t> chosen;
    double best = 0;
    for (std::size_t j = 0; j < moves.size(); ++j) {
      const Unknown& unknown = joint().unknowns[j];
      const auto inverse = unknown.discrete() ? std::nullopt : invert(q_, unknown.id(), at.leaf);
      const double merit = !inverse ? 0 : (moves[j] + 1e-300) * (inverse->monotone ? 1 : 1e-3);
      if (merit > best) std::tie(chosen, best) = std::pair(j, merit);
    }
    if (!chosen) return nullptr;
    Problem problem = joint();
    const Expr leaf = problem.unknowns[*chosen].leaf;
    const Expr solved = invert(q_, leaf.ids()[0], at.leaf).value().x;
    problem.unknowns.erase(problem.unknowns.begin() + static_cast<std::ptrdiff_t>(*chosen));
    problem.unknowns.insert(problem.unknowns.begin(), at);
    problem.log_density = substitute(problem.log_density, leaf.ids()[0], solved);
    for (Expr& condition : problem.conditions) condition = substitute(condition, leaf.ids()[0], solved);
    problem.multiply(log_jacobian(solved, leaf, at.id()));
    return unknown_marginal(engine_, engine_.space_of(std::move(problem)), 0);
  }

  /// When a link can be far narrower than the core unknown that it follows, as a group's effect is when the
  /// spread between groups nears 0, no fixed nodes resolve it. That unknown is then integrated afresh around
  /// each value.
  MarginalPtr by_recentring() {
    const bool is_link_on_core =
        scene_.links.size() == 1 && scene_.cores.size() == 1 && same(q_, scene_.links[0].leaf);
    if (!is_link_on_core || scene_.cores[0]->rule() != Space::Rule::Lattice ||
        !kinks_of(joint().log_density).empty() || !joint().conditions.empty())
      return nullptr;
    Problem problem = joint();
    const auto centre = problem.unknowns.back().frame
                            ? std::optional(problem.unknowns.back().frame.value()[0])
                            : scene_.links[0].law.mean();
    if (!centre) return nullptr;
    const std::vector<double> moved = values_around(*centre, problem.unknowns, 1);
    const auto swing = [&](std::size_t j) { return std::abs(moved[2 + 2 * j] - moved[1 + 2 * j]); };
    std::size_t leader = 0;
    for (std::size_t j = 1; j + 1 < problem.unknowns.size(); ++j)
      leader = swing(j) > swing(leader) ? j : leader;
    const Unknown inner = problem.unknowns[leader];
    problem.unknowns.erase(problem.unknowns.begin() + static_cast<std::ptrdiff_t>(leader));
    std::rotate(problem.unknowns.begin(), problem.unknowns.end() - 1, problem.unknowns.end());
    Guess& own = problem.unknowns[0].guess;
    const double spread = std::hypot(own.high - own.low, swing(leader)) / (own.high - own.low);
    if (problem.unknowns[0].frame)
      own = {own.middle - spread * (own.middle - own.low), own.middle,
             own.middle + spread * (own.high - own.middle)};
    std::vector<Expr> args = {-kInf, kInf};
    std::vector<VarId> outer;
    for (const Unknown& unknown : problem.unknowns) outer.push_back(args.emplace_back(unknown.leaf).ids()[0]);
    const auto integral = std::make_shared<HermiteIntegral>(problem.log_density, std::span(&inner, 1), outer,
                                                            InnerResult::LogIntegral, 14);
    problem.log_density = call(integral, std::move(args));
    const Tuner tuner = [&](auto, std::span<const double> points, double allowed) {
      if (!integral->tune(points, allowed)) throw Refusal("");
      return true;
    };
    try {
      MarginalPtr marginal = unknown_marginal(
          engine_,
          std::make_shared<const Space>(std::move(problem), engine_.accuracy(), std::span(&tuner, 1)), 0);
      return shortfall(*marginal, tolerance(outer.size())) <= 1 ? marginal : nullptr;
    } catch (const Refusal&) {
      return nullptr;
    }
  }

  /// One case for each likely value of a discrete unknown that has no parents.
  MarginalPtr by_values() {
    constexpr double kMostCases = 300;
    for (const Unknown& unknown : joint().unknowns) {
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

  MarginalPtr continuous() {
    if (auto marginal = by_mixture(false)) return marginal;
    if (auto marginal = by_recentring()) return marginal;
    if (auto marginal = by_values()) return marginal;
    const std::size_t dimension = scene_.continuous_dimension();
    if (!needs_draws(scene_)) {
      MarginalPtr marginal = by_change_of_variable();
      if (marginal && (q_.op() == Op::Variable || shortfall(*marginal, tolerance(dimension)) <= 1))
        return marginal;
      return by_cdf({}, true);
    }
    // A small core is held to the fine tolerance even when the question adds links to it.
    const bool is_nearly_small = dimension == kMostLatticeAxes + 1 && scene_.cores.size() == 1;
    if (scene_.links.size() > 1 && is_nearly_small) {
      if (auto marginal = by_mixture(true)) return marginal;
    }
    // One link's tail is a closed form, which may leave few enough dimensions for a rule.
    const bool has_tail = std::any_of(scene_.links.begin(), scene_.links.end(), [&](const Link& link) {
      return scene_.is_childless(link) && !has_costly_tails(link.law) &&
             solve_comparison(less(q_, scene_.new_variable({})), link.leaf);
    });
    if (is_nearly_small && has_tail) return by_cdf({}, true);
    return sampled_marginal(Draws(scene_), q_, tolerance(std::max<std::size_t>(dimension, 4)));
  }

  Engine& engine_;
  Scene scene_;
  Expr q_;
  std::vector<Expr> leaves_;
  std::optional<Problem> joint_;
};

}  // namespace

MarginalPtr marginal_in(Engine& engine, Scene scene) {
  const bool is_group = scene.links.size() == 1 && scene.cores.size() == 1 &&
                        same(scene.targets[0], scene.links[0].leaf) && !scene.links[0].law.discrete() &&
                        scene.links[0].law.parts.empty() && !has_costly_tails(scene.links[0].law);
  if (!is_group) return Chooser(engine, std::move(scene)).run();
  const std::uint64_t key =
      mix(scene.links[0].law.hash(), reinterpret_cast<std::uintptr_t>(scene.cores[0].get()));
  return engine.marginals
      .get(key,
           [&] {
             return std::make_shared<const std::pair<Scene, MarginalPtr>>(scene,
                                                                          Chooser(engine, scene).run());
           })
      ->second;
}

}  // namespace bayes
