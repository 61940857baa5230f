#include "runtime/infer/graph/bounded_rows.h"

#include <map>

#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

constexpr std::size_t kFewestEvents = 3;

/// The same condition on a continuous formula, without an equality if it can be.
Expr as_order(const Expr& event) {
  if (event.op() != Op::Equal || event.arg(0).is_constant() == event.arg(1).is_constant()) return event;
  const Expr& formula = event.arg(event.arg(0).is_constant() ? 1 : 0);
  const Expr& value = event.arg(event.arg(0).is_constant() ? 0 : 1);
  if (formula.bounds().boolean() && value.bounds().boolean())
    return value.is(1) ? formula : negation(formula);
  if ((formula.op() != Op::Floor && formula.op() != Op::Round) || !value.bounds().integer) return event;
  const Expr lower = value - (formula.op() == Op::Round ? 0.5 : 0.0);
  return both(less_equal(lower, formula.arg(0)), less(formula.arg(0), lower + 1.0));
}

/// Of an event in one variable, if its ends are free of error but for rounding.
std::optional<Window> window_of(const Expr& event, const Expr& leaf) {
  Window window;
  for (const Expr& condition : conjuncts(as_order(event))) {
    const auto solved = solve_comparison(condition, leaf);
    if (!solved) return std::nullopt;
    window.intersect(*solved);
  }
  const auto is_plain = [](const Expr& end) { return end.is_constant() && end.estimate().dimension == 0; };
  const bool is_usable =
      is_plain(window.lower) && is_plain(window.upper) && window.lower.value() < window.upper.value();
  return is_usable ? std::optional(window) : std::nullopt;
}

struct Rows {
  std::vector<int> ids;
  std::vector<Estimate> lowers;
  std::vector<Estimate> uppers;
};

}  // namespace

Model with_bounds_as_observations(Model model) {
  if (model.events.size() < kFewestEvents) return model;
  // An element takes one observation at most.
  std::map<VarId, int> mentions;
  for (const Expr& event : model.events)
    mentions[event.node().lowest] += event.node().lowest == event.node().highest ? 1 : 0;
  for (const auto& seen : model.observations) {
    for (std::size_t i = 0; i < seen->ids.size(); ++i) {
      if (const auto found = mentions.find(seen->ids[i]); found != mentions.end()) ++found->second;
    }
  }
  // By variable, and by which ends are open.
  std::map<std::tuple<VarId, bool, bool>, Rows> batches;
  std::erase_if(model.events, [&](const Expr& event) {
    const VarId id = event.node().lowest;
    if (id != event.node().highest || mentions[id] > 1) return false;
    const Variable& variable = model.owner(id);
    if (variable.size == 1 || variable.distribution.has_atoms() || variable.distribution.joint_size() > 0)
      return false;
    const auto window = window_of(event, variable.expr().row(id - variable.first));
    if (!window) return false;
    Rows& rows = batches[{variable.first, window->lower.is(-kInf), window->upper.is(kInf)}];
    rows.ids.push_back(id);
    rows.lowers.push_back(window->lower.estimate());
    rows.uppers.push_back(window->upper.estimate());
    return true;
  });
  for (auto& [key, rows] : batches) {
    const auto& [first, is_open_below, is_open_above] = key;
    model.observations.push_back(std::make_shared<const Observation>(
        Observation{Observation::Kind::Interval, Indices(std::move(rows.ids)), 0.0,
                    is_open_below ? -kInf : Expr::column(rows.lowers),
                    is_open_above ? kInf : Expr::column(rows.uppers)}));
  }
  return model;
}

}  // namespace bayes
