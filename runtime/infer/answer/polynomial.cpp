#include "runtime/infer/answer/polynomial.h"

#include "runtime/infer/answer/average.h"
#include "runtime/infer/formula_family.h"
#include "stdlib/expr/degree.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

/// A polynomial beyond the second degree grows with each normal that is taken out of it.
constexpr std::size_t kMostNormalsExpanded = 12;

/// By Taylor's series about the mean. Beyond the second degree the link is normal.
Expr mean_of_polynomial(const Expr& g, int degree, const Link& link, const Expr& centre,
                        const Expr& variance) {
  const auto twice = [&](const Expr& x) { return derivative(derivative(x, link.id()), link.id()); };
  const auto at_centre = [&](const Expr& x) { return substitute(x, link.id(), centre); };
  if (degree < 2) return at_centre(g);
  const Expr curvature = twice(g);
  if (variance.is_constant() && !std::isfinite(variance.value()))
    return substitute(curvature, link.id(), 0.0) * kInf;
  const Expr fourth = degree < 4 ? 0.0 : at_centre(twice(curvature)) * square(variance) / 8.0;
  return at_centre(g) + 0.5 * at_centre(curvature) * variance + fourth;
}

/// Whether the scene's target has infinite parts of both signs, which averaging over the link first would
/// hide, as in a normal whose scale is Cauchy.
bool diverges_both_ways(const Scene& scene, const Link& link, int degree, const Expr& centre,
                        const Expr& variance) {
  const Expr& g = scene.targets[0];
  const bool has_sd = variance.op() != Op::Select && std::isfinite(variance.bounds().lower);
  // A Student-t's mean distance from its centre has a pole at one degree of freedom.
  const Expr tails = link.law.is("StudentT") ? 1.0 + 1.0 / max(link.law.args[0] - 1.0, 0.0) : 1.0;
  const Expr scale = has_sd ? sqrt(variance) : abs(link.law.args.back()) * (degree == 1 ? tails : 1.0);
  Expr leading = g;
  for (int k = 0; k < degree; ++k) leading = derivative(leading, link.id());
  leading = substitute(leading, link.id(), 0.0);
  const auto diverges = [&](const Expr& size) {
    return !size.is_constant() && size.bounds().upper == kInf && divergence_of_target(scene.about({size}));
  };
  const Bounds& range = link.leaf.bounds();
  const Expr rest = substitute(g, link.id(), range.lower < 0 ? centre : Expr(range.lower));
  const Expr swing = abs(leading) * pow(scale, degree);
  // With a finite variance, the part of a swing that crosses 0 shrinks as the rest grows.
  if (degree % 2 == 1 && range.lower < 0)
    return diverges(swing) && (!has_sd || diverges(square(swing) / (1.0 + swing + abs(rest))));
  // An odd term goes both ways, unless the rest outgrows it.
  if (degree > 1 && range.lower < 0 &&
      diverges(abs(substitute(derivative(g, link.id()), link.id(), centre)) * scale) && !diverges(abs(rest)))
    return true;
  // The leading term goes one way, so it takes the rest to go the other.
  const Expr against = max(select(less(0.0, leading), -rest, select(less(leading, 0.0), rest, 0.0)), 0.0);
  return degree > 0 && !against.is_constant() && diverges(swing) && diverges(against);
}

}  // namespace

bool take_polynomial(Scene& scene) {
  const Expr g = scene.targets[0];
  for (const Link& link : scene.links) {
    const int degree = degree_in(g, link.id());
    const int highest = link.law.is("Normal") && scene.links.size() <= kMostNormalsExpanded ? 4 : 2;
    if (degree > highest || (has_costly_tails(link.law) && link.law.is_constant()) ||
        !scene.is_childless(link))
      continue;
    const auto centre = link.law.mean();
    const bool keeps_sign = g.bounds().lower >= 0 || g.bounds().upper <= 0;
    const auto variance = degree < 2 && keeps_sign ? Expr() : link.law.variance();
    if (!centre || !variance) continue;
    const bool is_undefined = !keeps_sign && diverges_both_ways(scene, link, degree, *centre, *variance);
    scene =
        scene.about({is_undefined ? Expr(kNaN) : mean_of_polynomial(g, degree, link, *centre, *variance)});
    return true;
  }
  return false;
}

}  // namespace bayes
