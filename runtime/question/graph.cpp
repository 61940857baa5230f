#include "runtime/question/graph.h"

#include <set>
#include <unordered_map>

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
  std::unordered_map<VarId, VarId> leaders;
  const auto leader = [&](VarId id) {
    VarId first = model.owner(id).first;
    while (leaders.contains(first)) first = leaders[first];
    return first;
  };
  const auto link = [&](const std::vector<VarId>& ids) {
    for (const VarId id : ids) {
      const auto [low, high] = std::minmax({leader(id), leader(ids.front())});
      if (low != high) leaders[high] = low;
    }
  };
  for (const auto& variable : model.variables) {
    std::vector<VarId> family = parents_of(variable->distribution);
    family.push_back(variable->first);
    link(family);
  }
  for (const Expr& event : model.events) link(variables_of(event));
  for (const Expr& assumption : model.assumptions) link(variables_of(assumption));
  std::set<VarId> wanted;
  for (const Expr& quantity : quantities) {
    for (const VarId id : variables_of(quantity)) wanted.insert(leader(id));
  }
  std::erase_if(candidates, [&](VarId id) { return !wanted.contains(leader(id)); });
  return candidates;
}

}  // namespace bayes
