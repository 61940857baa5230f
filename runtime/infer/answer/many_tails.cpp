#include "runtime/infer/answer/many_tails.h"

#include <map>

#include "runtime/infer/answer/collapse.h"
#include "runtime/infer/answer/product.h"
#include "runtime/infer/formula_family.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

constexpr std::size_t kFewestLinks = 8;

struct Bounded {
  const Link* link;
  Window window = {};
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

}  // namespace

std::optional<Window> take_window(Product& product, const Link& link) {
  const auto uses_link = [&](const Expr& x) { return depends_on(x, link.id()); };
  if (std::any_of(product.factors.begin(), product.factors.end(), uses_link)) return std::nullopt;
  Window window;
  for (const Expr& condition : product.conditions) {
    if (!uses_link(condition)) continue;
    const auto solved = solve_comparison(condition, link.leaf);
    if (!solved) return std::nullopt;
    window.intersect(*solved);
  }
  std::erase_if(product.conditions, uses_link);
  return window;
}

Expr log_chance_of(const Link& link, const Window& window) {
  return window.is_one_value(link.leaf.bounds()) ? link.law.log_pdf(window.upper)
                                                 : link.law.log_between(window.lower, window.upper);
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
    const auto window = used.size() == 1
                            ? solve_comparison(product.conditions[i], links.at(used[0]).link->leaf)
                            : std::nullopt;
    if (!window) {
      entangled.insert(entangled.end(), used.begin(), used.end());
      continue;
    }
    links.at(used[0]).window.intersect(*window);
    links.at(used[0]).conditions.push_back(i);
  }
  for (const VarId id : entangled) links.erase(id);
  if (links.size() < kFewestLinks) return false;
  std::vector<Expr> log_chances;
  for (const auto& [id, bounded] : links) {
    log_chances.push_back(log_chance_of(*bounded.link, bounded.window));
    for (const std::size_t i : bounded.conditions) product.conditions[i] = 1.0;
  }
  product.factors.push_back(exp(add_all(log_chances)));
  scene = scene.about({product.formula()});
  return true;
}

}  // namespace bayes
