#include "runtime/infer/answer/many_tails.h"

#include <map>

#include "runtime/infer/answer/collapse.h"
#include "runtime/infer/formula_family.h"
#include "stdlib/expr/product.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

constexpr std::size_t kFewestLinks = 8;

struct Bounded {
  const Link* link;
  /// The positions of the conditions on it.
  std::vector<std::size_t> conditions = {};
};

/// The links that nothing but the product's conditions uses.
std::map<VarId, Bounded> free_links(const Scene& scene, const Product& product) {
  std::map<VarId, Bounded> links;
  for (const Link& link : scene.links) {
    if (!has_alternatives(link) && !has_costly_tails(link.law)) links.emplace(link.id(), Bounded{&link});
  }
  const auto drop = [&](const Expr& x) {
    for (const VarId id : variables_of(x)) links.erase(id);
  };
  for (const Link& link : scene.links) link.law.for_each_arg(drop);
  std::ranges::for_each(product.factors, drop);
  return links;
}

Expr log_chance_of(const Link& link, const Window& window) {
  return window.is_one_value(link.leaf.bounds()) ? link.law.log_pdf(window.upper)
                                                 : link.law.log_between(window.lower, window.upper);
}

/// Where a limit on a formula that rises with a square, such as x^2 + y^2 < 1, keeps the link.
std::optional<Window> window_of_square(const Expr& condition, const Link& link) {
  std::optional<Expr> square;
  visit(condition, [&](const Expr& x) {
    if (!square && x.op() == Op::Square && x.size() == 1 && depends_on(x, link.id())) square = x;
    return !square && x.size() == 1;
  });
  if (!square || link.leaf.bounds().integer) return std::nullopt;
  const Expr size = Expr::variable(kPlaceholderIds, square->bounds());
  const Expr plain = replaced(condition, *square, size);
  const auto limit = depends_on(plain, link.id()) ? std::nullopt : solve_comparison(plain, size);
  if (!limit || !limit->lower.is(-kInf)) return std::nullopt;
  const Expr radius = sqrt(max(limit->upper, 0.0));
  return solve_comparisons(std::array{less(-radius, square->arg(0)), less(square->arg(0), radius)},
                           link.leaf);
}

std::optional<Window> window_of(std::span<const Expr> conditions, const Link& link) {
  const auto window = solve_comparisons(conditions, link.leaf);
  return window || conditions.size() != 1 ? window : window_of_square(conditions[0], link);
}

/// Of a condition such as k != 6, which rules out one fixed window.
std::optional<Expr> log_chance_outside(const Expr& condition, const Link& link) {
  const Product opposite(negation(condition));
  const auto window = opposite.factors.empty() ? window_of(opposite.conditions, link) : std::nullopt;
  if (!window) return std::nullopt;
  // The ends that a square gives are in order, though their bounds cannot show it.
  const bool is_in_order =
      less_equal(window->lower, window->upper).is(1) || !solve_comparisons(opposite.conditions, link.leaf);
  return is_in_order ? std::optional(link.law.log_outside(window->lower, window->upper)) : std::nullopt;
}

}  // namespace

std::optional<Expr> take_log_chance(Product& product, const Link& link) {
  const auto uses_link = [&](const Expr& x) { return depends_on(x, link.id()); };
  if (std::ranges::any_of(product.factors, uses_link)) return std::nullopt;
  std::vector<Expr> own;
  std::ranges::copy_if(product.conditions, std::back_inserter(own), uses_link);
  const auto window = window_of(own, link);
  auto log_chance = window            ? log_chance_of(link, *window)
                    : own.size() == 1 ? log_chance_outside(own[0], link)
                                      : std::nullopt;
  if (log_chance) std::erase_if(product.conditions, uses_link);
  return log_chance;
}

bool take_many_tails(Scene& scene) {
  if (scene.links.size() < kFewestLinks) return false;
  Product product(scene.targets[0]);
  if (product.conditions.size() < kFewestLinks) return false;
  std::map<VarId, Bounded> links = free_links(scene, product);
  std::vector<VarId> entangled;
  for (std::size_t i = 0; i < product.conditions.size(); ++i) {
    std::vector<VarId> used = variables_of(product.conditions[i]);
    std::erase_if(used, [&](VarId id) { return !links.contains(id); });
    if (used.size() == 1) links.at(used[0]).conditions.push_back(i);
    if (used.size() > 1) entangled.insert(entangled.end(), used.begin(), used.end());
  }
  for (const VarId id : entangled) links.erase(id);
  std::vector<Expr> log_chances;
  for (const auto& [id, bounded] : links) {
    Product own(1.0);
    for (const std::size_t i : bounded.conditions) own.conditions.push_back(product.conditions[i]);
    const auto log_chance = take_log_chance(own, *bounded.link);
    if (!log_chance) continue;
    log_chances.push_back(*log_chance);
    for (const std::size_t i : bounded.conditions) product.conditions[i] = 1.0;
  }
  if (log_chances.size() < kFewestLinks) return false;
  product.factors.push_back(exp(add_all(log_chances)));
  scene = scene.about({product.formula()});
  return true;
}

}  // namespace bayes
