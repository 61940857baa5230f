#include "runtime/infer/answer/heavy_link.h"

#include "runtime/infer/answer/average.h"
#include "stdlib/distributions/family.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

/// A law with closed moments whose tail on that side is no heavier than this one's.
std::optional<Distribution> lighter_law(Distribution law, double side) {
  while (law.family->keeps_tail(law, side)) law = Distribution(law.parts[0]);
  if (!law.parts.empty() || law.payload) return std::nullopt;
  if (!is_located(law)) return side > 0 && law.bounds().lower >= 0 ? std::optional(law) : std::nullopt;
  // Only the shape is sure to tell, since a location may flee this side as the scale grows.
  law.args.rbegin()[1] = 0.0;
  law.args.back() = 1.0;
  return law;
}

bool lacks_moment(const Scene& scene, const std::optional<Expr>& moment) {
  if (!moment) return false;
  return moment->is_constant() ? !std::isfinite(moment->value())
                               : divergence_of_target(scene.about({*moment})).has_value();
}

}  // namespace

std::optional<double> divergence_through_link(const Scene& scene) {
  constexpr double kFar = 1e40;
  const Expr& g = scene.targets[0];
  const VarId id = g.node().lowest;
  const auto link = std::ranges::find(scene.links, id, &Link::id);
  if (id != g.node().highest || link == scene.links.end() || link->law.is_constant()) return std::nullopt;
  std::optional<double> total;
  for (const double side : {-1, 1}) {
    const auto law = lighter_law(link->law, side);
    if (!law) continue;
    const double far = substitute(g, id, side * kFar * kFar).value();
    const double power = std::log(std::abs(far / substitute(g, id, side * kFar).value())) / std::log(kFar);
    if (power > 1 - 1e-9 && lacks_moment(scene, power > 2 - 1e-9 ? law->variance() : law->mean()))
      total = total.value_or(0) + std::copysign(kInf, far);
  }
  return total;
}

}  // namespace bayes
