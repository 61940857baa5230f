#include "runtime/infer/graph/totals.h"

#include "stdlib/distributions/total.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/sort_distinct.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// Of the variables whose totals the events mention.
std::vector<std::size_t> positions_summed(const Model& model) {
  std::vector<std::size_t> positions;
  for (const Expr& event : model.events) {
    visit(event, [&](const Expr& x) {
      if (x.op() == Op::Sum && x.arg(0).op() == Op::Variable)
        positions.push_back(model.position_of(x.node().lowest));
      return x.size() == 1;
    });
  }
  sort_distinct(positions);
  return positions;
}

}  // namespace

std::optional<WithTotals> with_totals(const Model& model) {
  std::optional<WithTotals> result;
  for (const std::size_t position : positions_summed(model)) {
    const Variable& rows = *model.variables[position];
    const Distribution& each = rows.distribution;
    const auto law = each.discrete() && !each.is_constant() ? total_of(each, rows.size) : std::nullopt;
    if (!law) continue;
    Model reduced = result ? result->model : model;
    reduced.variables.push_back(
        std::make_shared<const Variable>(Variable{"sum(" + rows.name + ")", reduced.next_id(), 1, *law}));
    for (Expr& event : reduced.events)
      event = replaced(event, sum(rows.expr(), rows.size), reduced.variables.back()->expr());
    if (reduced.uses(rows)) continue;
    if (std::ranges::any_of(reduced.events, [](const Expr& event) { return event.is(0); })) {
      throw Impossible("what has been observed of `sum(" + rows.name + ")` is impossible under this model",
                       "Check it against the least and the most that the rows can add up to.");
    }
    std::erase(reduced.variables, model.variables[position]);
    if (!result) result.emplace();
    result->model = std::move(reduced);
    result->summed.push_back(model.variables[position]);
  }
  return result;
}

}  // namespace bayes
