#include "runtime/infer/question/beta_comparison.h"

#include "runtime/infer/question/product.h"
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
  const auto window = solve_comparison(condition, low.leaf);
  return window && same(window->upper, high.leaf) && window->lower.bounds().upper <= 0;
}

}  // namespace

std::optional<Estimate> beta_comparison(const Scene& scene) {
  if (scene.links.size() != 2 || !scene.cores.empty() || !std::ranges::all_of(scene.links, is_plain_beta))
    return std::nullopt;
  const Product product(scene.targets[0]);
  if (product.conditions.size() != 1) return std::nullopt;
  const bool is_in_order = orders(product.conditions[0], scene.links[0], scene.links[1]);
  if (!is_in_order && !orders(product.conditions[0], scene.links[1], scene.links[0])) return std::nullopt;

  std::array<BetaShapes, 2> shapes{};
  double doubt = 0;
  for (std::size_t j = 0; j < shapes.size(); ++j) {
    const std::vector<Expr>& args = scene.links[j].law.args;
    shapes[j] = {args[0].value(), args[1].value()};
    doubt += args[0].estimate().error / args[0].value() + args[1].estimate().error / args[1].value();
  }
  Estimate weight{1, 0, 1};
  for (const Expr& factor : product.factors) {
    const auto link =
        std::ranges::find_if(scene.links, [&](const Link& each) { return same(each.leaf, factor); });
    if (link == scene.links.end() && !factor.is_constant()) return std::nullopt;
    if (factor.is_constant()) {
      weight = weight * factor.estimate();
      continue;
    }
    // A beta density times its variable is the mean times the density with one more success.
    auto& [a, b] = shapes[link - scene.links.begin()];
    weight = weight * Estimate{a} / (Estimate{a} + Estimate{b});
    a += 1;
    doubt += kEpsilon;
  }
  const LogTails tails = beta_race(shapes[0], shapes[1], kTolerance);
  Estimate log_chance = is_in_order ? tails.lower : tails.upper;
  // A relative change in a shape moves the logit by as much, against a spread that the smallest shape sets.
  const double least = std::min({shapes[0].a, shapes[0].b, shapes[1].a, shapes[1].b});
  const double depth = 1 - log_chance.value;
  log_chance.error += 2 * doubt * (depth + std::sqrt(least * depth));
  return weight * exp(log_chance);
}

}  // namespace bayes
