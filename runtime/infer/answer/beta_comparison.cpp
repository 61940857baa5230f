#include "runtime/infer/answer/beta_comparison.h"

#include "stdlib/expr/patterns.h"
#include "stdlib/expr/product.h"
#include "stdlib/expr/solve.h"
#include "stdlib/math/beta_race.h"

namespace bayes {
namespace {

/// The pieces of an expected loss cancel, so they need far more digits than their total.
constexpr double kTolerance = 1e-11;

bool is_plain_beta(const Link& link) {
  const auto is_exact = [](const Expr& shape) {
    return shape.is_constant() && shape.estimate().dimension == 0;
  };
  return link.law.is("Beta") && std::ranges::all_of(link.law.args, is_exact);
}

/// Whether the condition says just that the first is below the second.
bool orders(const Expr& condition, const Link& low, const Link& high) {
  if (is_order(condition) && condition.depth() == 1 && !condition.arg(0).is_constant() &&
      !condition.arg(1).is_constant())
    return same(condition.arg(0), low.leaf);
  const auto window = solve_comparison(condition, low.leaf);
  return window && same(window->upper, high.leaf) && window->lower.bounds().upper <= 0;
}

/// A constant plus a multiple of each link's variable.
struct Plane {
  Estimate offset = {1};
  std::array<Estimate, 2> slopes = {};
};

std::optional<Plane> plane_of(Expr x, const std::array<const Link*, 2>& links) {
  Plane plane;
  for (std::size_t j = 0; j < links.size(); ++j) {
    const auto line = affine_in(x, links[j]->id());
    if (!line || !line->slope.is_constant()) return std::nullopt;
    plane.slopes[j] = line->slope.estimate();
    x = line->offset;
  }
  plane.offset = x.estimate();
  return plane;
}

/// A condition of the form low < high, as a product's only one.
std::optional<std::array<const Link*, 2>> low_and_high(const Product& product, const Scene& scene) {
  for (const std::size_t low : {0, 1}) {
    const std::array pair = {&scene.links[low], &scene.links[1 - low]};
    if (product.conditions.size() == 1 && orders(product.conditions[0], *pair[0], *pair[1])) return pair;
  }
  return std::nullopt;
}

Estimate mean_of(BetaShapes x) { return Estimate{x.a} / (Estimate{x.a} + Estimate{x.b}); }

/// The mean of the plane where the first variable is below the second. `doubt` is the shapes' relative error.
Estimate mean_below(const std::array<BetaShapes, 2>& shapes, const Plane& plane, double doubt) {
  Estimate log_chance = beta_race(shapes[0], shapes[1], kTolerance).lower;
  // A relative change in a shape moves the logit by as much, against a spread that the smallest shape sets.
  const double least = std::min({shapes[0].a, shapes[0].b, shapes[1].a, shapes[1].b});
  const double depth = 1 - log_chance.value;
  const Estimate blur{0, 2 * doubt * (depth + std::sqrt(least * depth)), 1};
  log_chance = log_chance + blur;
  Estimate at_means = plane.offset;
  Estimate shift;
  for (const std::size_t j : {0, 1}) {
    at_means =
        at_means + plane.slopes[j] * (mean_of(shapes[j]) + Estimate{0, doubt * mean_of(shapes[j]).value});
    shift = shift +
            (j == 0 ? -plane.slopes[j] : plane.slopes[j]) / (Estimate{shapes[j].a} + Estimate{shapes[j].b});
  }
  const Estimate main = at_means * exp(log_chance);
  return shift.value == 0 && shift.error == 0 ? main
                                              : main + shift * exp(log_overlap(shapes[0], shapes[1]) + blur);
}

}  // namespace

std::optional<Estimate> beta_comparison(const Scene& scene) {
  if (scene.links.size() != 2 || !scene.cores.empty() || !std::ranges::all_of(scene.links, is_plain_beta))
    return std::nullopt;
  Product product(scene.targets[0]);
  if (const Expr* gain = scene.targets[0].op() == Op::Max ? clipped_at_zero(scene.targets[0]) : nullptr)
    product = Product(weigh(less(0.0, *gain), *gain));
  const auto links = low_and_high(product, scene);
  if (!links) return std::nullopt;

  std::array<BetaShapes, 2> shapes{};
  double doubt = 0;
  for (std::size_t j = 0; j < shapes.size(); ++j) {
    const std::vector<Expr>& args = (*links)[j]->law.args;
    shapes[j] = {args[0].value(), args[1].value()};
    doubt += args[0].estimate().error / args[0].value() + args[1].estimate().error / args[1].value();
  }
  Estimate weight{1};
  Expr rest = 1.0;
  for (const Expr& factor : product.factors) {
    const auto* const link =
        std::ranges::find_if(*links, [&](const Link* each) { return same(each->leaf, factor); });
    if (link == links->end()) {
      rest = rest * factor;
      continue;
    }
    // A beta density times its variable is the mean times the density with one more success.
    BetaShapes& own = shapes[link - links->begin()];
    weight = weight * mean_of(own);
    own.a += 1;
    doubt += kEpsilon;
  }
  const auto plane = plane_of(rest, *links);
  return plane ? std::optional(weight * mean_below(shapes, *plane, doubt)) : std::nullopt;
}

}  // namespace bayes
