#include "runtime/infer/answer/independent_groups.h"

#include "runtime/infer/answer/average.h"
#include "stdlib/expr/combination.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

constexpr std::size_t kMostParts = 24;

/// Joins the parts that share a link or a core.
std::vector<Expr> gathered(const Scene& scene, std::span<const Expr> parts,
                           Expr (*join)(const Expr&, const Expr&)) {
  std::vector<Expr> groups;
  for (const Expr& part : parts) {
    Expr joined = part;
    std::erase_if(groups, [&](const Expr& group) {
      if (are_independent(scene, group, part)) return false;
      joined = join(group, joined);
      return true;
    });
    groups.push_back(joined);
  }
  return groups;
}

void add_factors(const Scene& scene, const Expr& x, bool divides, std::vector<Expr>& factors) {
  if (factors.size() > kMostParts) return;
  if (x.op() == Op::Mul || x.op() == Op::Div) {
    add_factors(scene, x.arg(0), divides, factors);
    add_factors(scene, x.arg(1), divides != (x.op() == Op::Div), factors);
  } else if (x.op() == Op::Exp) {
    for (const Expr& term : terms_by_group(scene, x.arg(0))) factors.push_back(exp(divides ? -term : term));
  } else {
    factors.push_back(divides ? 1.0 / x : x);
  }
}

}  // namespace

std::vector<Expr> terms_by_group(const Scene& scene, const Expr& sum) {
  Combination all;
  all.add(unrolled(sum, [](const Expr& total) { return total.arg(0).size() <= kMostParts; }));
  if (all.terms.size() > kMostParts) return {sum};
  std::vector<Expr> terms;
  for (const auto& [atom, coefficient] : all.terms) terms.push_back(Expr(coefficient) * atom);
  std::vector<Expr> groups = gathered(scene, terms, operator+);
  if (groups.size() < 2) return {sum};
  groups[0] = groups[0] + all.constant;
  return groups;
}

bool is_worth_grouping(const Scene& scene) {
  return needs_draws(scene) ||
         (scene.continuous_dimension() == kMostLatticeAxes && any_node(scene.targets[0], is_extreme));
}

bool suit_own_rules(const Scene& scene, std::span<const Expr> parts) {
  return !needs_draws(scene) || std::ranges::all_of(parts, [&](const Expr& part) {
    return kinks_of(part).empty() && !any_node(part, is_wave);
  });
}

std::vector<Expr> factors_by_group(const Scene& scene, const Expr& product) {
  std::vector<Expr> factors;
  add_factors(scene, product, false, factors);
  if (factors.size() > kMostParts) return {product};
  const std::vector<Expr> groups = gathered(scene, factors, operator*);
  return std::ranges::count(groups, false, &Expr::is_constant) < 2 ? std::vector{product} : groups;
}

}  // namespace bayes
