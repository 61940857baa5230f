#include "runtime/infer/graph/bounded_rows.h"

#include <map>

#include "runtime/infer/graph/cut_points.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

/// Of an event in one variable, if its ends are free of error but for rounding.
std::optional<Window> window_of(const Expr& event, const Expr& leaf) {
  const auto window = solve_comparisons(event, leaf);
  const auto is_plain = [](const Expr& end) { return end.is_constant() && end.estimate().dimension == 0; };
  const bool is_usable = window && is_plain(window->lower) && is_plain(window->upper) &&
                         window->lower.value() < window->upper.value();
  return is_usable ? window : std::nullopt;
}

/// An event such as `min(t, u) > 10` says as much about each variable on its own.
std::vector<Expr> by_variable(const std::vector<Expr>& events) {
  const auto has_one_variable = [](const Expr& x) {
    return !x.is_constant() && x.node().lowest == x.node().highest;
  };
  std::vector<Expr> parts;
  for (const Expr& event : events) {
    const std::vector<Expr> own =
        event.is_constant() || has_one_variable(event) ? std::vector<Expr>() : conjuncts(event);
    if (own.empty() || !std::ranges::all_of(own, has_one_variable)) {
      parts.push_back(event);
      continue;
    }
    std::map<VarId, Expr> joined;
    for (const Expr& part : own) {
      Expr& all = joined.try_emplace(part.node().lowest, 1.0).first->second;
      all = both(all, part);
    }
    for (const auto& [id, all] : joined) parts.push_back(all);
  }
  return parts;
}

struct Rows {
  std::vector<int> ids;
  std::vector<Estimate> lowers;
  std::vector<Estimate> uppers;
};

}  // namespace

Model with_bounds_as_observations(Model model) {
  if (model.events.empty()) return model;
  for (Expr& event : model.events) event = with_cut_points_as_bounds(model, event);
  model.events = by_variable(model.events);
  // An element takes one observation at most.
  std::map<VarId, int> mentions;
  for (const Expr& event : model.events)
    mentions[event.node().lowest] += event.node().lowest == event.node().highest ? 1 : 0;
  for (const auto& seen : model.observations) {
    for (std::size_t i = 0; i < seen->ids.size(); ++i) {
      if (const auto found = mentions.find(seen->ids[i]); found != mentions.end()) ++found->second;
    }
  }
  // By variable, by which ends are open, and by whether only one whole number lies between them.
  std::map<std::tuple<VarId, bool, bool, bool>, Rows> batches;
  std::erase_if(model.events, [&](const Expr& event) {
    const VarId id = event.node().lowest;
    if (id != event.node().highest || mentions[id] > 1) return false;
    const Variable& variable = model.owner(id);
    const Distribution& law = variable.distribution;
    const bool is_like_data = variable.size > 1 || !law.is_constant();
    if (!is_like_data || law.bounds().has_atoms || law.joint_size() > 0) return false;
    const auto window = window_of(event, variable.expr().row(id - variable.first));
    if (!window) return false;
    const bool is_one_value = window->is_one_value(law.bounds());
    Rows& rows = batches[{variable.first, window->lower.is(-kInf), window->upper.is(kInf), is_one_value}];
    rows.ids.push_back(id);
    rows.lowers.push_back(window->lower.estimate());
    rows.uppers.push_back(window->upper.estimate());
    return true;
  });
  for (auto& [key, rows] : batches) {
    const auto& [first, is_open_below, is_open_above, is_one_value] = key;
    const Expr upper = is_open_above ? kInf : Expr::column(rows.uppers);
    Indices ids(std::move(rows.ids));
    model.observations.push_back(std::make_shared<const Observation>(
        is_one_value ? Observation{Observation::Kind::Value, std::move(ids), upper}
                     : Observation{Observation::Kind::Interval, std::move(ids), 0.0,
                                   is_open_below ? -kInf : Expr::column(rows.lowers), upper}));
  }
  return model;
}

}  // namespace bayes
