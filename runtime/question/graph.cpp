#include "runtime/question/graph.h"

#include <set>
#include <unordered_map>

#include "runtime/infer/graph/disjoint_sets.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {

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
    for (const VarId parent : parents_of(model.distribution_of(id))) reached.insert(parent);
  }
  return {reached.begin(), reached.end()};
}

std::vector<VarId> connected(const Model& model, std::vector<VarId> candidates,
                             std::span<const Expr> quantities) {
  // A few elements, such as the arms of a trial, are followed one by one, and a long vector as a whole.
  constexpr std::size_t kMostElements = 16;
  const auto is_whole = [](const Variable& x) {
    return x.size > kMostElements || x.distribution.joint_size() > 0;
  };
  std::vector<int> starts = {0};
  for (const auto& variable : model.variables)
    starts.push_back(starts.back() + static_cast<int>(is_whole(*variable) ? 1 : variable->size));
  DisjointSets sets(starts.back());
  const auto leader = [&](VarId id) {
    const std::size_t position = model.position_of(id);
    const Variable& owner = *model.variables[position];
    return sets.root(starts[position] + (is_whole(owner) ? 0 : id - owner.first));
  };
  const auto link = [&](const std::vector<VarId>& ids) {
    for (const VarId id : ids) sets.unite(leader(id), leader(ids.front()));
  };
  for (const auto& variable : model.variables) {
    const bool is_one = variable->size == 1 || is_whole(*variable);
    for (VarId id = variable->first; variable->owns(id) && (id == variable->first || !is_one); ++id) {
      std::vector<VarId> family = parents_of(is_one ? variable->distribution : model.distribution_of(id));
      family.push_back(id);
      link(family);
    }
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

std::optional<Expr> with_values_seen(const Model& model, const Expr& x) {
  const std::vector<VarId> used = variables_of(x);
  std::unordered_map<VarId, Expr> values;
  for (const auto& observation : model.observations) {
    for (std::size_t i = 0; i < observation->ids.size(); ++i) {
      if (!std::ranges::binary_search(used, observation->ids[i])) continue;
      if (observation->kind != Observation::Kind::Value) return std::nullopt;
      values.emplace(observation->ids[i], observation->value.row(i));
    }
  }
  return substitute(x, values);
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
