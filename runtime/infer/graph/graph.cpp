#include "runtime/infer/graph/graph.h"

#include <map>
#include <utility>

#include "runtime/infer/graph/bounded_rows.h"
#include "runtime/infer/graph/disjoint_sets.h"
#include "runtime/infer/graph/gather.h"
#include "stdlib/distributions/built/mixture.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/zeros.h"
#include "stdlib/sort_distinct.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// `if` on a data column gives the rows on each side their own factor, and so their own unknowns.
void add_by_branches(Factor factor, Factors& factors, int depth = 0) {
  constexpr int kMostSplits = 12;
  std::optional<Expr> mask;
  if (factor.rows > 1 && depth < kMostSplits) {
    factor.for_each_part([&](const Expr& part) {
      visit(part, [&](const Expr& node) {
        if (!mask && node.op() == Op::Select && node.arg(0).op() == Op::Column) mask = node.arg(0);
        return !mask && node.size() > 1 && node.op() != Op::Sum;
      });
    });
  }
  if (!mask) return factors.push_back(std::move(factor));
  for (Factor& side : split_rows(factor, [&](std::size_t row) { return mask->value(row) != 0; })) {
    add_by_branches(std::move(side), factors, depth + 1);
  }
}

/// Whether the values may lie on a Point whose place is unknown, where other places would give them a
/// density.
bool may_meet_moving_atom(const Distribution& law, const Expr& values, bool has_density) {
  if (!law.is("Point")) {
    return std::ranges::any_of(law.parts, [&](const Distribution& part) {
      return may_meet_moving_atom(part, values, has_density || !law.discrete());
    });
  }
  const Expr& place = law.args[0];
  if (place.is_constant() || (place.bounds().integer && always(equal(floor(values), values), 0)))
    return false;
  return has_density || is_diffuse(place);
}

Indices positions_in(const Variable& variable, const Indices& ids) {
  if (ids.is_range()) return Indices::range(ids.min() - variable.first, ids.size());
  std::vector<int> positions(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) positions[i] = ids[i] - variable.first;
  return Indices(std::move(positions));
}

}  // namespace

Graph::Graph(Model model)
    : model_(with_bounds_as_observations(std::move(model))),
      cluster_(model_.variables.size()),
      next_in_cluster_(cluster_.size(), -1),
      first_observation_(cluster_.size(), -1),
      next_observation_(model_.observations.size(), -1) {
  DisjointSets sets(cluster_.size());
  const auto connect = [&](int member, const Expr& formula) {
    if (formula.is_constant()) return member;
    if (formula.node().lowest == formula.node().highest)
      return sets.unite(member, static_cast<int>(position_of(formula.node().lowest)));
    VarId covered = -1;
    for (const VarId id : variables_of(formula)) {
      if (id < covered) continue;
      const std::size_t position = position_of(id);
      member = sets.unite(member, static_cast<int>(position));
      covered = model_.variables[position]->first + static_cast<VarId>(model_.variables[position]->size);
    }
    return member;
  };
  for (std::size_t v = 0; v < cluster_.size(); ++v) {
    const Distribution& law = model_.variables[v]->distribution;
    if (!law.is_constant()) law.for_each_arg([&](const Expr& arg) { connect(static_cast<int>(v), arg); });
  }
  for (const Expr& event : model_.events) connect(-1, event);
  for (const Expr& assumption : model_.assumptions) connect(-1, assumption);
  // Each list starts at the cluster's first variable and then runs from the last one backwards.
  for (std::size_t v = 0; v < cluster_.size(); ++v) {
    const int root = cluster_[v] = sets.root(static_cast<int>(v));
    if (root != static_cast<int>(v))
      next_in_cluster_[v] = std::exchange(next_in_cluster_[root], static_cast<int>(v));
  }
  for (std::size_t o = next_observation_.size(); o-- > 0;) {
    const Indices& ids = model_.observations[o]->ids;
    if (!ids.empty())
      next_observation_[o] = std::exchange(first_observation_[position_of(ids.min())], static_cast<int>(o));
  }
}

std::vector<int> Graph::informed_clusters() const {
  std::vector<int> clusters;
  for (std::size_t v = 0; v < cluster_.size(); ++v) {
    if (first_observation_[v] >= 0) clusters.push_back(cluster_[v]);
  }
  for (const auto* conditions : {&model_.events, &model_.assumptions}) {
    for (const Expr& condition : *conditions) {
      if (!condition.is_constant()) clusters.push_back(cluster_of(condition.node().lowest));
    }
  }
  sort_distinct(clusters);
  return clusters;
}

std::span<const double> Graph::values_of(std::size_t position) const {
  if (first_observation_[position] < 0) return {};
  const Variable& variable = *model_.variables[position];
  const Observation& first = *model_.observations[first_observation_[position]];
  if (first.kind == Observation::Kind::Value && first.ids.is_range() && first.ids.size() == variable.size &&
      first.value.size() == variable.size) {
    return first.value.values();
  }
  const std::lock_guard lock(lock_);
  auto [entry, fresh] = values_.try_emplace(position, variable.size, kNaN);
  for (int o = first_observation_[position]; fresh && o >= 0; o = next_observation_[o]) {
    const Observation& seen = *model_.observations[o];
    for (std::size_t i = 0; seen.kind == Observation::Kind::Value && i < seen.ids.size(); ++i) {
      entry->second[seen.ids[i] - variable.first] = seen.value.value(i);
    }
  }
  return entry->second;
}

Expr Graph::with_observed(const Expr& x) const {
  const auto value_of = [&](VarId id) {
    const std::size_t position = position_of(id);
    const auto values = values_of(position);
    return values.empty() ? kNaN : values[id - model_.variables[position]->first];
  };
  if (x.is_constant()) return x;
  return rewrite(x, [&](const Expr& node) -> std::optional<Expr> {
    if (node.op() != Op::Variable) return std::nullopt;
    const std::size_t position = position_of(node.ids().min());
    if (position == position_of(node.ids().max())) {
      const auto values = values_of(position);
      if (values.empty()) return node;
      std::vector<double> picked(node.size());
      for (std::size_t i = 0; i < picked.size(); ++i)
        picked[i] = values[node.ids()[i] - model_.variables[position]->first];
      if (std::none_of(picked.begin(), picked.end(), [](double v) { return std::isnan(v); }))
        return Expr::column(std::move(picked));
    }
    return substitute(node, [&](VarId id) {
      return std::isnan(value_of(id)) ? std::nullopt : std::optional<Expr>(value_of(id));
    });
  });
}

Distribution Graph::law_of(VarId id) const {
  const std::size_t position = position_of(id);
  const Variable& variable = *model_.variables[position];
  Distribution law =
      variable.distribution.map([&](const Expr& arg) { return with_observed(arg.row(id - variable.first)); });
  for (int o = first_observation_[position]; o >= 0; o = next_observation_[o]) {
    const Observation& seen = *model_.observations[o];
    for (std::size_t i = 0; seen.kind == Observation::Kind::Interval && i < seen.ids.size(); ++i) {
      if (seen.ids[i] != id) continue;
      const double lower = law.has_atoms() ? std::nextafter(seen.lower.value(i), kInf) : seen.lower.value(i);
      law = make("Truncated", {seen.lower.value(i) == -kInf ? -kInf : lower, seen.upper.row(i)}, {law});
    }
  }
  return law;
}

void Graph::add_factors(std::size_t position, const std::vector<bool>& needed, Factors& factors) const {
  const Variable& variable = *model_.variables[position];
  const bool joint = variable.distribution.joint_size() > 0;
  const auto law_at = [&](const Indices& rows) {
    return variable.distribution.map(
        [&](const Expr& arg) { return with_observed(joint ? arg : arg.rows(rows)); });
  };
  for (int o = first_observation_[position]; o >= 0; o = next_observation_[o]) {
    const Observation& seen = *model_.observations[o];
    const bool censored = seen.kind == Observation::Kind::Interval;
    if (joint && (censored || seen.ids.size() != variable.size)) {
      throw Refusal("'" + variable.name +
                    "' has a vector distribution, so it must be observed whole and exactly");
    }
    // A censored value that something else depends on stays an unknown.
    std::vector<int> plain;
    for (std::size_t i = 0; censored && i < seen.ids.size(); ++i) {
      if (needed.empty() || !needed[seen.ids[i] - variable.first]) {
        plain.push_back(static_cast<int>(i));
        continue;
      }
      const Expr x = variable.expr().row(seen.ids[i] - variable.first);
      factors.push_back(
          Factor::requiring(both(less(seen.lower.row(i), x), less_equal(x, seen.upper.row(i)))));
    }
    const Indices rows = censored ? Indices(std::move(plain)) : Indices::range(0, seen.ids.size());
    if (rows.empty()) continue;
    Factor::Source source{with_atoms_kept(law_at(positions_in(variable, seen.ids.pick(rows)))),
                          censored ? seen.lower.rows(rows) : seen.value,
                          censored ? std::optional(seen.upper.rows(rows)) : std::nullopt,
                          model_.likelihood_power};
    if (!censored && may_meet_moving_atom(source.law, source.value, false)) {
      throw Refusal("`" + variable.name + "` is observed exactly, but it has a Point at an unknown place",
                    "observe the unknown itself, or put a narrow Normal in place of the Point");
    }
    if (!joint && rows.size() == 1) {
      factors.push_back(single_row(std::move(source)));
      continue;
    }
    const std::size_t count = joint ? 1 : merge_equal_rows(source, rows.size());
    add_by_branches(Factor::of(std::move(source), count, Factor::Role::Observation), factors);
  }
  std::vector<int> unknown;
  for (std::size_t i = 0; i < needed.size(); ++i) {
    if (needed[i] || joint) unknown.push_back(static_cast<int>(i));
  }
  if (unknown.empty()) return;
  const Indices rows(std::move(unknown));
  Factor::Source source{law_at(rows), variable.expr().rows(rows)};
  factors.push_back(Factor::of(source, joint ? 1 : rows.size(), Factor::Role::Prior));
  if (model_.prior_power != 1 && source.law.is_constant()) {
    source.weight = model_.prior_power - 1;
    factors.push_back(Factor::of(source, joint ? 1 : rows.size(), Factor::Role::Other));
  }
}

Factors Graph::factors(int cluster) const {
  Factors factors;
  for (const auto* conditions : {&model_.events, &model_.assumptions}) {
    for (const Expr& condition : *conditions) {
      if (condition.is_constant() || cluster_of(condition.node().lowest) != cluster) continue;
      factors.push_back(Factor::requiring(with_observed(condition)));
      if (conditions == &model_.events) factors.back().role = Factor::Role::Observation;
    }
  }
  std::vector<int> members;
  for (int v = next_in_cluster_[cluster]; v >= 0; v = next_in_cluster_[v]) members.push_back(v);
  members.push_back(cluster);
  std::map<std::size_t, std::vector<bool>> needed;
  std::size_t marked = 0;
  for (const int position : members) {
    for (; marked < factors.size(); ++marked) {
      for (const VarId id : factors[marked].variables()) {
        const std::size_t owner = position_of(id);
        const Variable& variable = *model_.variables[owner];
        needed.try_emplace(owner, variable.size).first->second[id - variable.first] = true;
      }
    }
    // A power on the prior also acts on unknowns that no data reach.
    const Variable& variable = *model_.variables[position];
    if (model_.prior_power != 1 && first_observation_[position] < 0 && variable.distribution.is_constant()) {
      needed[position].assign(variable.size, true);
    }
    add_factors(position, needed[position], factors);
  }
  std::reverse(factors.begin(), factors.end());
  return with_single_rows_gathered(std::move(factors));
}

}  // namespace bayes
