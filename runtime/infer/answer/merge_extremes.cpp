// The greatest or the least of many new rows, as in max(new(y, 50)), is a single dimension. So is the life of
// a system of parts in series and in parallel.

#include "runtime/infer/answer/collapse.h"
#include "runtime/infer/formula_family.h"
#include "stdlib/distributions/built/extreme.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

constexpr std::size_t kMostKinds = 12;

bool is_merged(const Distribution& law) { return law.is("Greatest") || law.is("Least"); }

/// Otherwise a product of tails serves as well.
bool is_worth_merging(const Scene& scene, const Expr& extreme, std::span<const Distribution> laws) {
  const auto holds_it = [&](const Expr& x) {
    return is_extreme(x) && x.op() != extreme.op() && has_operand(x, extreme) &&
           std::ranges::none_of(x.args(), &Expr::is_constant);
  };
  if (std::ranges::any_of(laws, is_merged) ||
      std::ranges::any_of(scene.targets, [&](const Expr& target) { return any_node(target, holds_it); }))
    return true;
  return !laws[0].is_constant() &&
         std::ranges::count(laws, laws[0].hash(), &Distribution::hash) == std::ssize(laws) &&
         (laws.size() > 2 || scene.continuous_dimension() > kMostLatticeAxes);
}

bool merge_extreme(Scene& scene, const Expr& extreme) {
  const std::vector<VarId> ids = variables_of(extreme);
  const auto is_member = [&](const Link& link) { return contains(ids, link.id()); };
  std::vector<Distribution> laws;
  for (const Link& link : scene.links) {
    if (is_member(link) && !link.law.has_atoms() && !has_costly_tails(link.law)) laws.push_back(link.law);
  }
  if (ids.size() < 2 || laws.size() < ids.size() || !is_worth_merging(scene, extreme, laws)) return false;
  const Distribution law = extreme_of(laws, extreme.op() == Op::Max);
  if (law.parts.size() > kMostKinds) return false;
  Scene merged = scene;
  const Link link{merged.new_variable(law.bounds()), law};
  std::erase_if(merged.links, is_member);
  merged.links.insert(merged.links.begin(), link);
  merged.transform([&](const Expr& x) { return replaced(x, extreme, link.leaf); });
  if (!merged.open_leaves().empty()) return false;
  scene = std::move(merged);
  return true;
}

}  // namespace

bool merge_extremes(Scene& scene) {
  if (scene.links.size() < 2) return false;
  std::vector<Expr> extremes;
  for (const Expr& target : scene.targets) {
    visit(target, [&](const Expr& x) {
      const bool is_plain = x.size() == 1 && is_extreme_of_variables(x);
      if (is_plain) extremes.push_back(x);
      return x.size() == 1 && !is_plain;
    });
  }
  return std::ranges::any_of(extremes, [&](const Expr& extreme) { return merge_extreme(scene, extreme); });
}

}  // namespace bayes
