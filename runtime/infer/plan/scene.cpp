#include "runtime/infer/plan/scene.h"

#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "runtime/infer/formula_family.h"
#include "runtime/infer/plan/linear_form.h"
#include "stdlib/expr/degree.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/work/arena.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

constexpr std::size_t kFewLinks = 4;

std::optional<std::array<Expr, 2>> frame_of(const Distribution& law) {
  if (law.bounds().lower > -kInf || law.bounds().upper < kInf || law.has_atoms()) return std::nullopt;
  if (is_located(law)) {
    const std::array frame = {law.args.rbegin()[1], law.args.back()};
    const bool has_digits_enough = law.is_constant() && std::abs(frame[0].value()) < 1e6 * frame[1].value();
    return has_digits_enough ? std::nullopt : std::optional(frame);
  }
  if (law.is_constant()) return std::nullopt;
  const auto mean = has_costly_tails(law) ? law.mean() : std::nullopt;
  const auto variance = mean ? law.variance() : std::nullopt;
  return variance ? std::optional(std::array{*mean, sqrt(*variance)}) : std::nullopt;
}

}  // namespace

bool Link::uses(VarId other) const {
  bool found = false;
  law.for_each_arg([&](const Expr& arg) { found = found || depends_on(arg, other); });
  return found;
}

std::vector<Expr> Scene::formulas() const {
  std::vector<Expr> all = targets;
  for (const Link& link : links) {
    link.law.for_each_arg([&](const Expr& arg) {
      if (!arg.is_constant()) all.push_back(arg);
    });
  }
  return all;
}

void Scene::transform(const std::function<Expr(const Expr&)>& f) {
  for (Expr& target : targets) target = f(target);
  for (Link& link : links) {
    if (!link.law.is_constant()) link.law = link.law.map(f);
  }
}

void Scene::replace(VarId id, const Expr& value) {
  transform([&](const Expr& x) { return substitute(x, id, value); });
}

std::vector<Expr> Scene::open_leaves() const {
  boost::container::small_vector<VarId, 16> settled;
  for (const Link& link : links) settled.push_back(link.id());
  for (const SpacePtr& core : cores)
    settled.insert(settled.end(), core->integrand().ids().begin(), core->integrand().ids().end());
  std::sort(settled.begin(), settled.end());
  const auto is_constant = [](const Link& link) { return link.law.is_constant(); };
  std::vector<Expr> leaves =
      std::ranges::all_of(links, is_constant) ? leaves_of(targets) : leaves_of(formulas());
  std::erase_if(leaves,
                [&](const Expr& leaf) { return std::ranges::binary_search(settled, leaf.node().lowest); });
  return leaves;
}

Scene Scene::about(std::vector<Expr> others) const {
  Scene scene{std::move(others), {}, {}, weight, next_id};
  Arena arena;
  std::pmr::set<VarId> needed(&arena);
  const auto need = [&](const Expr& x) {
    for (const VarId id : variables_of(x)) needed.insert(id);
  };
  if (links.size() <= kFewLinks) scene.links.reserve(links.size());
  std::for_each(scene.targets.begin(), scene.targets.end(), need);
  for (const Link& link : links) {
    if (!needed.contains(link.id())) continue;
    scene.links.push_back(link);
    link.law.for_each_arg(need);
  }
  for (const SpacePtr& core : cores) {
    const auto& ids = core->integrand().ids();
    if (std::any_of(ids.begin(), ids.end(), [&](VarId id) { return needed.contains(id); }))
      scene.cores.push_back(core);
  }
  return scene;
}

bool Scene::is_childless(const Link& link) const {
  return std::none_of(links.begin(), links.end(), [&](const Link& other) { return other.uses(link.id()); });
}

std::size_t Scene::continuous_dimension() const {
  std::size_t dimension =
      std::count_if(links.begin(), links.end(), [](const Link& link) { return !link.law.discrete(); });
  for (const SpacePtr& core : cores) dimension += core->problem().continuous_dimension();
  return dimension;
}

Problem Scene::problem() const {
  Problem joint;
  Estimate known;
  std::unordered_map<VarId, double> middles;
  for (const SpacePtr& core : cores) {
    const Problem& own = core->problem();
    const Estimate log_integral = core->log_integral();
    for (const Unknown& unknown : own.unknowns) middles[unknown.id()] = unknown.guess.middle;
    joint.unknowns.insert(joint.unknowns.end(), own.unknowns.begin(), own.unknowns.end());
    joint.conditions.insert(joint.conditions.end(), own.conditions.begin(), own.conditions.end());
    joint.log_density = joint.log_density + (own.log_density - log_integral.value);
    known = known + Estimate{0, log_integral.error, log_integral.dimension};
  }
  for (auto link = links.rbegin(); link != links.rend(); ++link) {
    const Distribution typical = link->law.map(
        [&](const Expr& arg) { return substitute(arg, [&](VarId id) { return Expr(middles[id]); }); });
    joint.unknowns.push_back({link->leaf, guess_for(typical), frame_of(link->law)});
    middles[link->id()] = joint.unknowns.back().guess.middle;
    joint.multiply(link->law.log_pdf(link->leaf));
  }
  joint.known = known;
  return joint;
}

Estimate weighted(std::span<const Scene> scenes, std::span<const Estimate> values) {
  if (scenes.size() == 1) return values[0];
  Estimate total;
  for (std::size_t s = 0; s < scenes.size(); ++s)
    total = total + Estimate{scenes[s].weight.value, 0, scenes[s].weight.dimension} * values[s];
  for (std::size_t s = 0; s < scenes.size() && std::isfinite(total.value); ++s) {
    total.error += scenes[s].weight.error * std::abs(values[s].value - total.value) +
                   4 * kEpsilon * scenes[s].weight.value * std::abs(values[s].value);
  }
  return total;
}

bool are_independent(const Scene& scene, const Expr& q, const Expr& r) {
  const Scene first = scene.about({q});
  const Scene second = scene.about({r});
  const Scene joint = scene.about({q, r});
  return first.links.size() + second.links.size() == joint.links.size() &&
         first.cores.size() + second.cores.size() == joint.cores.size();
}

bool is_located(const Distribution& law) {
  return law.bounds().lower == -kInf && law.bounds().upper == kInf && law.parts.empty() && !law.has_atoms() &&
         !law.payload;
}

Guess guess_for(const Distribution& law) {
  bool usable = true;
  law.for_each_arg([&](const Expr& arg) { usable = usable && !std::isnan(arg.value()); });
  if (!usable) return {};
  const auto mean = law.mean();
  const auto variance = law.variance();
  Guess guess;
  if (mean && variance) {
    const double sd = std::sqrt(variance->value());
    guess = {mean->value() - sd, mean->value(), mean->value() + sd};
    const Bounds bounds = law.bounds();
    if (guess.low - sd / 4 > bounds.lower && guess.high + sd / 4 < bounds.upper) return guess;
  }
  if (has_costly_tails(law)) return guess;
  try {
    const Expr quantiles = law.quantile(Expr::column({0.16, 0.5, 0.84}));
    return {quantiles.value(0), quantiles.value(1), quantiles.value(2)};
  } catch (const Refusal&) {
    // Typical parents can make invalid arguments, and a guess may be poor.
    return {};
  }
}

std::vector<Expr> affine_forms(Scene& scene, const std::function<bool(VarId)>& is_chosen) {
  Degrees degrees(is_chosen);
  scene.transform([&](const Expr& formula) {
    return rewrite(formula, [&](const Expr& x) -> std::optional<Expr> {
      if (degrees.of(x) < 2) return x;
      if (!is_order(x) || degrees.of(x.arg(0)) != 1 || degrees.of(x.arg(1)) != 1) return std::nullopt;
      return operate(x.op(), std::array{x.arg(0) - x.arg(1), Expr(0.0)});
    });
  });
  std::vector<Expr> forms;
  std::set<std::uint64_t> seen;
  const auto add = [&](const Expr& form) {
    if (seen.insert(form.hash()).second) forms.push_back(form);
  };
  for (const Expr& formula : scene.formulas()) {
    visit(formula, [&](const Expr& x) {
      if (degrees.of(x) == 1 && x.size() == 1) add(x);
      for (std::size_t i = 0; x.op() == Op::Variable && x.size() > 1 && i < x.size(); ++i) {
        if (is_chosen(x.ids()[i])) add(x.row(i));
      }
      return degrees.of(x) >= 2 || (degrees.of(x) == 1 && x.size() > 1);
    });
  }
  return forms;
}

}  // namespace bayes
