// Vectors that are seen only through a total.

#include "runtime/infer/graph/reduction.h"
#include "stdlib/distributions/total.h"
#include "stdlib/expr/product.h"
#include "stdlib/expr/rewrite.h"
#include "stdlib/expr/solve.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// That some row of a vector meets a condition, as in min(life) < 10, as a limit on how many do.
Expr as_tally(const Model& model, const Expr& event) {
  if (event.is_constant()) return event;
  const Variable& rows = model.owner(event.node().lowest);
  if (rows.size < 3 || !rows.owns(event.node().highest)) return event;
  const std::vector<Expr> failures = Product(negation(event)).conditions;
  if (failures.size() != rows.size) return event;
  const Expr first = rows.expr().row(0);
  const auto on_first = [&](const Expr& x) { return substitute(x, x.node().lowest, first); };
  const auto is_alike = [&](const Expr& x) {
    return x.node().lowest == x.node().highest && same(on_first(x), on_first(failures[0]));
  };
  if (!std::ranges::all_of(failures, is_alike) || variables_of(event).size() < rows.size) return event;
  return less(0.0, sum(replaced(negation(on_first(failures[0])), first, rows.expr()), rows.size));
}

/// The sums in the events that run over the elements of one variable.
std::vector<Expr> sums_in(const Model& model, std::span<const Expr> events) {
  std::vector<Expr> sums;
  for (const Expr& event : events) {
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
  const auto uses_other_rows = [&](const Expr& x) {
    return x.op() == Op::Sum || (x.op() == Op::Variable && !same(x, rows.expr()));
  };
  if (any_node(term, uses_other_rows)) return std::nullopt;
  const Expr leaf = rows.expr().row(0);
  const Expr condition = replaced(term, rows.expr(), leaf);
  if (condition.size() > 1 || !condition.bounds().boolean() || each.size() > 1 ||
      (each.has_atoms() && !each.bounds().integer))
    return std::nullopt;
  const auto window = solve_comparisons(condition, leaf);
  if (!window) return std::nullopt;
  // Through its odds, the chance keeps its digits near 1 as well.
  const Expr log_odds =
      each.log_between(window->lower, window->upper) - each.log_outside(window->lower, window->upper);
  return make("Binomial", {static_cast<double>(rows.size), logistic(log_odds)});
}

/// Given their total, which is the model's last variable and is seen exactly, Poisson rows are multinomial.
/// Adds that variable, and returns it.
std::optional<Expr> share_out(Model& model, const Variable& rows) {
  constexpr std::size_t kMostRows = 1000;
  constexpr std::size_t kMostSummedRows = 6;
  const Variable& total = *model.variables.back();
  const auto is_inexact = [&](const Expr& event) {
    return total.is_in(event) &&
           (event.op() != Op::Equal || event.depth() > 1 || variables_of(event).size() > 1);
  };
  if (!rows.distribution.is("Poisson") || rows.size > kMostRows ||
      std::ranges::any_of(model.events, is_inexact))
    return std::nullopt;
  const Expr& rates = rows.distribution.args[0];
  // Each unknown rate would come back as a dimension, where a few rows can be summed exactly.
  if (rows.size <= kMostSummedRows && rates.size() > 1 && variables_of(rates).size() > 1) return std::nullopt;
  const Expr shares = rates.size() == 1 ? 1 / static_cast<double>(rows.size) : rates / sum(rates, rows.size);
  Variable shared = rows;
  shared.first = model.next_id();
  shared.distribution = make("Multinomial", {total.expr()});
  for (std::size_t i = 0; i < rows.size; ++i) shared.distribution.args.push_back(shares.row(i));
  return model.variables.emplace_back(std::make_shared<const Variable>(std::move(shared)))->expr();
}

}  // namespace

std::optional<Reduction> by_total(const Model& model) {
  std::vector<Expr> events;
  for (const Expr& event : model.events) events.push_back(as_tally(model, event));
  for (const Expr& total : sums_in(model, events)) {
    const std::size_t position = model.position_of(total.node().lowest);
    const Variable& rows = *model.variables[position];
    const auto law = law_of_sum(total.arg(0), rows);
    if (!law) continue;
    Model reduced = model;
    reduced.variables.push_back(
        std::make_shared<const Variable>(Variable{"sum(" + rows.name + ")", reduced.next_id(), 1, *law}));
    for (std::size_t e = 0; e < events.size(); ++e) {
      if (rows.is_in(events[e]))
        reduced.events[e] = replaced(events[e], total, reduced.variables.back()->expr());
    }
    if (reduced.uses(rows)) continue;
    if (std::ranges::any_of(reduced.events, [](const Expr& event) { return event.is(0); })) {
      throw Impossible("what has been observed of `sum(" + rows.name + ")` is impossible under this model",
                       "Check it against the least and the most that the rows can add up to.");
    }
    std::optional<Expr> value = same(total.arg(0), rows.expr()) ? share_out(reduced, rows) : std::nullopt;
    return Reduction{std::move(reduced), {{model.variables[position], std::move(value)}}};
  }
  return std::nullopt;
}

}  // namespace bayes
