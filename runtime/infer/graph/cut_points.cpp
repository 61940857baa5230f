#include "runtime/infer/graph/cut_points.h"

#include "stdlib/expr/combination.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"

namespace bayes {
namespace {

constexpr std::size_t kMostCuts = 20;

struct Cut {
  Expr comparison;
  Expr point;
  bool holds_above;
};

/// Of the continuous variable with the most rows.
std::optional<Expr> row_in(const Model& model, const Expr& event) {
  const std::vector<VarId> ids = variables_of(event);
  const VarId id =
      std::ranges::max(ids, {}, [&](VarId each) { return std::pair(model.owner(each).size, each); });
  const Variable& owner = model.owner(id);
  if (owner.distribution.has_atoms()) return std::nullopt;
  return owner.expr().row(id - owner.first);
}

/// The comparisons that hold on one side of a point.
std::vector<Cut> cuts_in(const Expr& event, const Expr& row) {
  std::vector<Cut> cuts;
  visit(event, [&](const Expr& x) {
    if (x.size() > 1 || !depends_on(x, row.ids()[0])) return false;
    const auto window = is_order(x) ? solve_comparison(x, row) : std::nullopt;
    if (!window || window->lower.is(-kInf) == window->upper.is(kInf)) return true;
    const bool holds_above = window->upper.is(kInf);
    cuts.push_back({x, holds_above ? window->lower : window->upper, holds_above});
    return false;
  });
  return cuts;
}

Combination gap(const Expr& low, const Expr& high) {
  Combination difference;
  difference.add(high);
  difference.add(low, {-1});
  return difference;
}

bool is_known_below(const Expr& low, const Expr& high, std::span<const Expr> assumptions) {
  const Expr whole = gap(low, high).formula();
  return whole.bounds().lower >= 0 || std::ranges::any_of(assumptions, [&](const Expr& order) {
           if (!is_order(order)) return false;
           Combination rest = gap(order.arg(1), order.arg(0));
           rest.add(whole);
           return rest.formula().bounds().lower >= 0;
         });
}

/// False if their order is not known.
bool put_in_order(std::vector<Cut>& cuts, std::span<const Expr> assumptions) {
  const auto is_below = [&](const Cut& a, const Cut& b) {
    return is_known_below(a.point, b.point, assumptions);
  };
  // A run grows at either end, since each cut point may be known to follow only the one before it.
  for (auto end = cuts.begin() + 1; end != cuts.end(); ++end) {
    const auto fits = [&](const Cut& cut) {
      auto place = std::find_if(cuts.begin(), end, [&](const Cut& other) { return is_below(cut, other); });
      return place == cuts.begin() || is_below(place[-1], cut) ? std::optional(place) : std::nullopt;
    };
    const auto next = std::find_if(end, cuts.end(), [&](const Cut& cut) { return fits(cut).has_value(); });
    if (next == cuts.end()) return false;
    std::iter_swap(end, next);
    std::rotate(fits(*end).value(), end, end + 1);
  }
  return true;
}

/// The event for a row that lies above so many of the cut points.
Expr above_first(std::size_t count, std::span<const Cut> cuts, const Expr& event) {
  return rewrite(event, [&](const Expr& x) -> std::optional<Expr> {
    const auto cut = std::ranges::find_if(cuts, [&](const Cut& each) { return same(each.comparison, x); });
    if (cut == cuts.end()) return std::nullopt;
    return (static_cast<std::size_t>(cut - cuts.begin()) < count) == cut->holds_above ? 1.0 : 0.0;
  });
}

}  // namespace

Expr with_cut_points_as_bounds(const Model& model, const Expr& event) {
  if (event.is_constant() || event.depth() < 3) return event;
  const Expr plain =
      unrolled(event, [](const Expr& total) { return is_tally(total) && total.arg(0).size() <= kMostCuts; });
  const auto row = row_in(model, plain);
  std::vector<Cut> cuts = row ? cuts_in(plain, *row) : std::vector<Cut>();
  if (!row || cuts.size() < 2 || cuts.size() > kMostCuts) return event;
  std::vector<Expr> assumptions;
  for (const Expr& each : model.assumptions)
    std::ranges::copy(conjuncts(each), std::back_inserter(assumptions));
  if (!put_in_order(cuts, assumptions)) return event;
  std::vector<std::size_t> allowed;
  for (std::size_t count = 0; count <= cuts.size(); ++count) {
    const Expr holds = above_first(count, cuts, plain);
    if (!holds.is_constant()) return event;
    if (!holds.is(0)) allowed.push_back(count);
  }
  if (allowed.empty() || allowed.back() - allowed.front() + 1 != allowed.size() ||
      allowed.size() > cuts.size())
    return event;
  return both(allowed.front() == 0 ? 1.0 : less(cuts[allowed.front() - 1].point, *row),
              allowed.back() == cuts.size() ? 1.0 : less_equal(*row, cuts[allowed.back()].point));
}

}  // namespace bayes
