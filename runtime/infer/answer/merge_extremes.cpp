// The greatest or the least of many new rows, as in max(new(y, 50)), is a single dimension.

#include "runtime/infer/answer/collapse.h"
#include "runtime/infer/formula_family.h"
#include "stdlib/distributions/built/extreme.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

constexpr std::size_t kFewestLinks = 3;

bool merge_extreme(Scene& scene, const Expr& extreme) {
  const std::vector<VarId> ids = variables_of(extreme);
  if (ids.size() < kFewestLinks || !is_extreme_of_variables(extreme)) return false;
  const auto is_member = [&](const Link& link) { return contains(ids, link.id()); };
  const auto first = std::ranges::find_if(scene.links, is_member);
  // With no parents, a product of tails is already closed.
  if (first == scene.links.end() || first->law.is_constant() || first->law.has_atoms() ||
      has_costly_tails(first->law))
    return false;
  const auto is_alike = [&, hash = first->law.hash()](const Link& link) {
    return is_member(link) && link.law.hash() == hash;
  };
  if (std::ranges::count_if(scene.links, is_alike) != std::ssize(ids)) return false;
  Scene merged = scene;
  const Distribution law = extreme_of(first->law, ids.size(), extreme.op() == Op::Max);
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
  if (scene.links.size() < kFewestLinks) return false;
  std::vector<Expr> extremes;
  for (const Expr& target : scene.targets) {
    visit(target, [&](const Expr& x) {
      if (is_extreme(x) && x.size() == 1) extremes.push_back(x);
      return x.size() == 1 && !is_extreme(x);
    });
  }
  return std::ranges::any_of(extremes, [&](const Expr& extreme) { return merge_extreme(scene, extreme); });
}

}  // namespace bayes
