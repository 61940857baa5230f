#include "runtime/infer/answer/inner_rule.h"

#include "runtime/infer/formula_family.h"
#include "runtime/infer/space/groups/group_integral.h"
#include "stdlib/expr/product.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

bool has_few_nodes(const Space& core) {
  return core.rule() == Space::Rule::Lattice || core.rule() == Space::Rule::Line ||
         (core.rule() == Space::Rule::Nested && core.chart().axes.size() == 2 && !core.peaks().empty());
}

}  // namespace

bool has_small_core(const Scene& scene, std::size_t links) {
  return scene.cores.size() == 1 && scene.links.size() == links && scene.continuous_dimension() >= 3 &&
         has_few_nodes(*scene.cores[0]) && std::ranges::none_of(scene.links, [&](const Link& link) {
           return link.law.has_atoms() || !scene.is_childless(link);
         });
}

bool integrate_link_inside(Scene& scene) {
  if (!has_small_core(scene, 1)) return false;
  const Space& core = *scene.cores[0];
  const Product product(scene.targets[0]);
  if (!product.conditions.empty()) return false;
  Expr log_density = scene.links[0].law.log_pdf(scene.links[0].leaf);
  for (const Expr& factor : product.factors) {
    if (factor.bounds().lower < 0 || !factor.bounds().bounded()) return false;
    log_density = log_density + log(factor);
  }
  const std::vector effects = {scene.problem().unknowns.back()};
  const auto integral = std::make_shared<GroupIntegral>(log_density, effects, core.integrand().ids(),
                                                        InnerResult::LogIntegral, 0.01 * core.tolerance());
  if (integral->needs_panels()) return false;
  integral->limit_to(std::log(scene.targets[0].bounds().upper));
  integral->relax_below(0);
  const Tuner tuner = [&](auto, std::span<const double> points, double allowed) {
    integral->tune(points, allowed);
    return true;
  };
  if (!core.tune({&tuner, 1})) return false;
  std::vector<Expr> args = {-kInf, kInf};
  for (const Unknown& unknown : core.problem().unknowns) args.push_back(unknown.leaf);
  scene = scene.about({exp(call(integral, std::move(args)))});
  return true;
}

std::optional<Expr> one_plus_comparison(const Scene& scene) {
  const Product product(scene.targets[0]);
  if (!has_small_core(scene, 2) || product.conditions.size() != 1 || !product.factors.empty())
    return std::nullopt;
  const Link& first = scene.links[1];
  const Link& second = scene.links[0];
  const auto window = solve_comparison(product.conditions[0], second.leaf);
  const auto chance = window ? tabulated_probability(second.law, window->lower, window->upper) : std::nullopt;
  if (!chance) return std::nullopt;
  const Abstraction formula(first.law.log_pdf(first.leaf) + log1p(*chance), {&first.leaf, 1});

  const std::vector effects = {scene.problem().unknowns.rbegin()[1]};
  const auto integral = std::make_shared<InnerIntegral>(formula, effects, InnerResult::LogIntegral,
                                                        0.02 * scene.cores[0]->tolerance());
  integral->limit_to(std::log(2.0));
  return exp(call(integral, formula.arguments_over(first.leaf)));
}

}  // namespace bayes
