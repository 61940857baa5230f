#include "runtime/infer/graph/totals.h"

#include "stdlib/distributions/total.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// The sums in the events that run over the elements of one variable.
std::vector<Expr> sums_in_events(const Model& model) {
  std::vector<Expr> sums;
  for (const Expr& event : model.events) {
    visit(event, [&](const Expr& x) {
      if (x.op() == Op::Sum && x.size() == 1 && model.owner(x.node().lowest).owns(x.node().highest))
        sums.push_back(x);
      return x.size() == 1;
    });
  }
  return sums;
}

/// Of a sum of the rows themselves, or of a condition that each may meet, as in sum(life < 50).
std::optional<Distribution> law_of_sum(const Expr& term, const Variable& rows) {
  const Distribution& each = rows.distribution;
  if (each.is_constant() || each.joint_size() > 0 || term.size() != rows.size) return std::nullopt;
  if (same(term, rows.expr())) return each.discrete() ? total_of(each, rows.size) : std::nullopt;
  const Expr leaf = rows.expr().row(0);
  const Expr condition = replaced(term, rows.expr(), leaf);
  if (condition.size() > 1 || !condition.bounds().boolean() ||
      variables_of(condition) != variables_of(leaf) || each.size() > 1 ||
      (each.has_atoms() && !each.bounds().integer))
    return std::nullopt;
  const auto window = solve_comparisons(condition, leaf);
  if (!window) return std::nullopt;
  return make("Binomial",
              {static_cast<double>(rows.size), exp(each.log_between(window->lower, window->upper))});
}

}  // namespace

std::optional<WithTotals> with_totals(const Model& model) {
  std::optional<WithTotals> result;
  for (const Expr& total : sums_in_events(model)) {
    const std::size_t position = model.position_of(total.node().lowest);
    const Variable& rows = *model.variables[position];
    const auto law = law_of_sum(total.arg(0), rows);
    if (!law || (result && std::ranges::count(result->summed, model.variables[position]) > 0)) continue;
    Model reduced = result ? result->model : model;
    reduced.variables.push_back(
        std::make_shared<const Variable>(Variable{"sum(" + rows.name + ")", reduced.next_id(), 1, *law}));
    for (Expr& event : reduced.events) event = replaced(event, total, reduced.variables.back()->expr());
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
