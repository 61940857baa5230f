// Picks the cheapest way to a quantity's distribution that meets the tolerance.

#include <utility>

#include "runtime/infer/answer/average.h"
#include "runtime/infer/answer/coincidences.h"
#include "runtime/infer/answer/collapse.h"
#include "runtime/infer/counts/outcomes.h"
#include "runtime/infer/formula_family.h"
#include "runtime/infer/marginals/by_blocks.h"
#include "runtime/infer/marginals/numeric.h"
#include "runtime/infer/marginals/steps.h"
#include "runtime/infer/marginals/transformed.h"
#include "runtime/infer/plan/cases.h"
#include "runtime/marginal/rounded.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/zeros.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

class Chooser {
 public:
  Chooser(Engine& engine, Scene scene) : engine_(engine), scene_(std::move(scene)) {
    scene_ = scene_.about(scene_.targets);
    collapse(scene_);
    scene_ = scene_.about(scene_.targets);
    q_ = scene_.targets[0];
  }

  MarginalPtr run() {
    if (q_.is_constant()) return atomic_marginal({{q_.value(), {1}}});
    if (auto marginal = closed()) return marginal;
    if (auto marginal = marginal_of_mapped_variable(engine_, scene_)) return marginal;
    if (auto marginal = by_alternatives()) return marginal;
    if (auto marginal = by_outcomes()) return marginal;
    if (scene_.continuous_dimension() == 0 && (!q_.bounds().integer || scene_.links.size() != 1 ||
                                               !same(q_, scene_.links[0].leaf) || scene_.cores.empty()))
      return listed(scene_);
    if (auto marginal = rounded()) return marginal;
    if (auto marginal =
            marginal_by_counting(scene_, engine_.accuracy().tolerance(scene_.continuous_dimension())))
      return marginal;
    if (q_.bounds().integer) return by_cdf(std::vector<double>(), false);
    // Draws show for themselves where a total rests.
    const Expr written_out = needs_draws(scene_) ? q_ : with_steps_written_out(q_);
    if (const std::vector<Expr> parts = whole_parts(written_out); !parts.empty()) {
      MarginalPtr marginal = marginal_by_table(engine_, scene_);
      if (!marginal && parts.size() == 1) marginal = marginal_by_steps(engine_, scene_, parts[0]);
      return marginal ? marginal : by_cdf(step_values(engine_, scene_, written_out), false);
    }
    if (auto marginal = marginal_of_simpler_part(engine_, scene_)) return marginal;
    const auto has_points = [](const Link& link) { return has_alternatives(link) && link.law.has_atoms(); };
    if (std::ranges::any_of(scene_.links, has_points) || !resting_branches(written_out).empty())
      return by_cdf(resting_values(engine_, scene_, written_out), true);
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

  /// A rounded prediction, for which each probability would be an integral in three dimensions.
  MarginalPtr rounded() {
    if ((q_.op() != Op::Round && q_.op() != Op::Floor) || q_.arg(0).op() != Op::Variable ||
        !is_diffuse(q_.arg(0)) || scene_.cores.empty() || scene_.continuous_dimension() != kMostLatticeAxes)
      return nullptr;
    return rounded_marginal(marginal_in(engine_, scene_.about({q_.arg(0)})), q_.op() == Op::Round ? 0.5 : 0);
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

  [[nodiscard]] MarginalPtr by_outcomes() const {
    auto outcomes = outcomes_of(scene_, 1e-26);
    if (!outcomes) return nullptr;
    const auto range = outcomes->omitted > 0 ? std::optional(q_.bounds()) : std::nullopt;
    return atomic_marginal(std::move(outcomes->atoms), {outcomes->omitted, range, blur_of(scene_)});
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
    return atomic_marginal(std::move(atoms), {.omitted = 1e-22, .blur = blur_of(scene)});
  }

  MarginalPtr by_cdf(std::optional<std::vector<double>> atoms, bool has_density) {
    return cdf_marginal(Engine::for_scenes(engine_.accuracy()), scene_, guess_of(q_, scene_.problem()),
                        std::move(atoms), has_density);
  }

  Engine& engine_;
  Scene scene_;
  Expr q_;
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
