// Picks the cheapest way to a quantity's distribution that meets the tolerance.

#include <utility>

#include "runtime/infer/answer/average.h"
#include "runtime/infer/answer/coincidences.h"
#include "runtime/infer/answer/collapse.h"
#include "runtime/infer/formula_family.h"
#include "runtime/infer/marginals/by_blocks.h"
#include "runtime/infer/marginals/numeric.h"
#include "runtime/infer/marginals/steps.h"
#include "runtime/infer/plan/cases.h"
#include "runtime/marginal/intervals.h"
#include "runtime/marginal/rounded.h"
#include "stdlib/distributions/family.h"
#include "stdlib/expr/degree.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/expr/zeros.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr std::size_t kMostAtomPlaces = 2000;

/// Each row of a short total has corners of its own, at which the total may rest.
Expr with_steps_written_out(const Expr& q) {
  constexpr std::size_t kMostRows = 10;
  const auto may_rest = [](const Expr& x) { return is_corner(x) || x.bounds().integer; };
  return unrolled(q, [&](const Expr& total) {
    const auto is_random_step = [&](const Expr& x) {
      return !x.is_constant() && x.op() != Op::Variable && may_rest(x);
    };
    return !total.bounds().integer && total.arg(0).size() <= kMostRows && any_node(total, is_random_step);
  });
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
    if (auto marginal = mapped_variable()) return marginal;
    if (auto marginal = by_alternatives()) return marginal;
    if (scene_.continuous_dimension() == 0 && (!q_.bounds().integer || scene_.links.size() != 1 ||
                                               !same(q_, scene_.links[0].leaf) || scene_.cores.empty()))
      return listed(scene_);
    if (auto marginal = rounded()) return marginal;
    if (q_.bounds().integer) return by_cdf({}, false);
    const Expr written_out = with_steps_written_out(q_);
    if (const std::vector<Expr> parts = whole_parts(written_out); !parts.empty()) {
      MarginalPtr marginal = marginal_by_table(engine_, scene_);
      if (!marginal && parts.size() == 1) marginal = marginal_by_steps(engine_, scene_, parts[0]);
      return marginal ? marginal : by_cdf(step_values(engine_, scene_, written_out), false);
    }
    if (auto marginal = folded()) return marginal;
    if (auto marginal = by_completed_square()) return marginal;
    if (auto marginal = mapped_call()) return marginal;
    const auto has_points = [](const Link& link) { return has_alternatives(link) && link.law.has_atoms(); };
    if (std::ranges::any_of(scene_.links, has_points) || !resting_branches(written_out).empty())
      return by_cdf(resting_values(written_out), true);
    if (auto marginal = convolved_marginal(scene_, engine_.accuracy())) return marginal;
    if (auto marginal = marginal_by_blocks(engine_, scene_)) return marginal;
    return continuous_marginal(engine_, scene_);
  }

 private:
  [[nodiscard]] MarginalPtr closed() const {
    const bool is_closed = scene_.links.size() == 1 && scene_.cores.empty() && same(q_, scene_.links[0].leaf);
    return is_closed && !has_costly_tails(scene_.links[0].law) ? closed_marginal(scene_.links[0].law)
                                                               : nullptr;
  }

  /// From the marginal of a part that holds all the variables, if the rest is a monotone function of it.
  MarginalPtr mapped_from(const Expr& part) {
    const Expr x = part.op() == Op::Variable ? part : scene_.new_variable(Bounds::open(-kInf, kInf));
    const VarId id = x.ids()[0];
    const Expr forward = part.op() == Op::Variable ? q_ : replaced(q_, part, x);
    const auto inverse = monotone_inverse(forward, id, Expr::variable(id, Bounds::open(-kInf, kInf)));
    // A sample is better made of the quantity itself, whose own spread sets the tolerance.
    if (!inverse || needs_draws(scene_)) return nullptr;
    return mapped_marginal(marginal_in(engine_, scene_.about({part})), id, forward, inverse->x,
                           inverse->increasing.is(1));
  }

  MarginalPtr mapped_variable() {
    if (leaves_.size() != 1 || q_.op() == Op::Variable) return nullptr;
    if (leaves_[0].bounds().integer && (!scene_.cores.empty() || scene_.links.size() > 1)) return nullptr;
    return mapped_from(leaves_[0]);
  }

  /// A function that ends in a call, such as a normal cdf, of a formula that algebra can solve. So too a root
  /// of a sum, which has a sharp point where the sum is smooth.
  MarginalPtr mapped_call() {
    const Expr part = meeting_point(q_, [](const Expr& x) { return x.op() == Op::Sum; });
    const bool is_sum = part.op() == Op::Sum || part.op() == Op::Add;
    const bool is_worth_peeling = any_node(q_, [&](const Expr& x) {
      return (x.op() == Op::Call || (x.op() == Op::Sqrt && is_sum)) && x.depth() > part.depth();
    });
    return is_worth_peeling && part.size() == 1 && is_diffuse(part) ? if_sharp(mapped_from(part)) : nullptr;
  }

  [[nodiscard]] MarginalPtr if_sharp(MarginalPtr marginal) const {
    const double tolerance = engine_.accuracy().tolerance(scene_.continuous_dimension());
    return marginal && shortfall(*marginal, tolerance) <= 1 ? marginal : nullptr;
  }

  /// A rounded prediction, for which each probability would be an integral in three dimensions.
  MarginalPtr rounded() {
    if ((q_.op() != Op::Round && q_.op() != Op::Floor) || q_.arg(0).op() != Op::Variable ||
        !is_diffuse(q_.arg(0)) || scene_.cores.empty() || scene_.continuous_dimension() != kMostLatticeAxes)
      return nullptr;
    return rounded_marginal(marginal_in(engine_, scene_.about({q_.arg(0)})), q_.op() == Op::Round ? 0.5 : 0);
  }

  /// An absolute value or a square.
  MarginalPtr folded() {
    if ((q_.op() != Op::Abs && q_.op() != Op::Square) || needs_draws(scene_)) return nullptr;
    MarginalPtr base = marginal_in(engine_, scene_.about({q_.arg(0)}));
    if (!base->has_density()) return nullptr;
    MarginalPtr size = folded_marginal(std::move(base));
    const Expr x = scene_.new_variable({0, kInf});
    if (q_.op() == Op::Square) size = mapped_marginal(std::move(size), x.ids()[0], square(x), sqrt(x), true);
    return if_sharp(std::move(size));
  }

  /// A quadratic in one variable, such as p * (1 - p), that turns within the mass.
  MarginalPtr by_completed_square() {
    if (leaves_.size() != 1 || !is_diffuse(leaves_[0]) || needs_draws(scene_)) return nullptr;
    const VarId id = leaves_[0].ids()[0];
    if (degree_in(q_, id) != 2) return nullptr;
    const Expr slope = derivative(q_, id);
    const Expr bend = substitute(derivative(slope, id), id, 0.0) / 2.0;
    const Expr vertex = -substitute(slope, id, 0.0) / (2.0 * bend);
    if (!std::isfinite(vertex.value())) return nullptr;
    MarginalPtr gap = marginal_in(engine_, scene_.about({leaves_[0] - vertex}));
    const Tails sides = gap->tails(0);
    if (std::min(sides.lower.value, sides.upper.value) < 1e-12) return nullptr;
    const Expr x = scene_.new_variable({0, kInf});
    const Expr turn = substitute(q_, id, vertex);
    const Expr y = Expr::variable(x.ids()[0], Bounds::open(-kInf, kInf));
    return if_sharp(mapped_marginal(folded_marginal(std::move(gap)), x.ids()[0], turn + bend * square(x),
                                    sqrt(max((y - turn) / bend, 0.0)), bend.value() > 0));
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

  /// The quantity's plateaus, with each link free or at one of its points.
  [[nodiscard]] std::vector<double> resting_values(const Expr& written_out) const {
    std::vector<Expr> formulas = {written_out};
    for (const Link& link : scene_.links) {
      const std::size_t before = has_alternatives(link) && depends_on(q_, link.id()) ? formulas.size() : 0;
      for (const Expr& point : before > 0 ? link.law.family->points(link.law) : std::vector<Expr>{}) {
        for (std::size_t k = 0; k < before && formulas.size() < kMostAtomPlaces; ++k)
          formulas.push_back(substitute(formulas[k], link.id(), point));
      }
    }
    std::vector<double> values = values_without_counts(q_);
    for (const Expr& formula : formulas) {
      for (const Expr& branch : resting_branches(formula))
        std::ranges::copy(step_values(engine_, scene_, branch), std::back_inserter(values));
    }
    return values;
  }

  MarginalPtr by_cdf(std::vector<double> atoms, bool has_density) {
    return cdf_marginal(Engine::for_scenes(engine_.accuracy()), scene_, guess_of(q_, scene_.problem()),
                        std::move(atoms), has_density);
  }

  Engine& engine_;
  Scene scene_;
  Expr q_;
  std::vector<Expr> leaves_;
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
