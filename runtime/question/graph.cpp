#include "runtime/question/graph.h"

#include <set>
#include <unordered_map>

#include "runtime/infer/graph/disjoint_sets.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {

Distribution distribution_of(const Model& model, VarId id) {
  const Variable& owner = model.owner(id);
  return owner.distribution.map([&](const Expr& arg) { return arg.row(id - owner.first); });
}

Expr leaf_of(const Model& model, VarId id) {
  return Expr::variable(id, model.owner(id).distribution.bounds());
}

Expr substitute(const Expr& x, const std::unordered_map<VarId, Expr>& replacements) {
  return substitute(x, [&](VarId id) {
    const auto found = replacements.find(id);
    return found == replacements.end() ? std::nullopt : std::optional(found->second);
  });
}

std::vector<VarId> parents_of(const Distribution& distribution) {
  std::vector<VarId> ids;
  distribution.for_each_arg(
      [&](const Expr& arg) { std::ranges::copy(variables_of(arg), std::back_inserter(ids)); });
  return ids;
}

std::vector<VarId> with_ancestors(const Model& model, const std::vector<VarId>& ids) {
  std::set<VarId> reached(ids.begin(), ids.end());
  // Parents have smaller ids, so one pass downwards meets them all.
  for (auto next = reached.end(); next != reached.begin();) {
    const VarId id = *--next;
    const Variable& owner = model.owner(id);
    for (std::size_t i = 0; i < owner.distribution.joint_size(); ++i)
      reached.insert(owner.first + static_cast<VarId>(i));
    for (const VarId parent : parents_of(distribution_of(model, id))) reached.insert(parent);
  }
  return {reached.begin(), reached.end()};
}

std::vector<VarId> connected(const Model& model, std::vector<VarId> candidates,
                             std::span<const Expr> quantities) {
  DisjointSets sets(model.variables.size());
  const auto leader = [&](VarId id) { return sets.root(static_cast<int>(model.position_of(id))); };
  const auto link = [&](const std::vector<VarId>& ids) {
    for (const VarId id : ids) sets.unite(leader(id), leader(ids.front()));
  };
  for (const auto& variable : model.variables) {
    std::vector<VarId> family = parents_of(variable->distribution);
    family.push_back(variable->first);
    link(family);
  }
  for (const Expr& event : model.events) link(variables_of(event));
  for (const Expr& assumption : model.assumptions) link(variables_of(assumption));
  std::set<int> wanted;
  for (const Expr& quantity : quantities) {
    for (const VarId id : variables_of(quantity)) wanted.insert(leader(id));
  }
  std::erase_if(candidates, [&](VarId id) { return !wanted.contains(leader(id)); });
  return candidates;
}

bool is_untouched(const Model& model, VarId id) {
  const auto uses = [id](const Expr& x) { return depends_on(x, id); };
  bool is_touched = std::ranges::any_of(model.events, uses) || model.prior_has(uses);
  for (const auto& seen : model.observations) {
    for (std::size_t i = 0; i < seen->ids.size() && !is_touched; ++i) is_touched = seen->ids[i] == id;
  }
  return !is_touched;
}

}  // namespace bayes
