#include "runtime/infer/graph/written_likelihood.h"

#include <fmt/core.h>

#include <set>

#include "stdlib/expr/rewrite.h"
#include "stdlib/work/refusal.h"

namespace bayes {
namespace {

/// A censored row stays an unknown if a condition or a datum depends on it, and then has no term of its own.
/// It is taken for a datum if another row of its variable has a value.
void require_free_censored_rows(const Model& model) {
  std::set<const Variable*> observed;
  std::set<const Variable*> with_values;
  for (const auto& seen : model.observations) {
    if (seen->ids.empty()) continue;
    observed.insert(&model.owner(seen->ids.min()));
    if (seen->kind == Observation::Kind::Value) with_values.insert(&model.owner(seen->ids.min()));
  }
  std::set<VarId> used;
  const auto note = [&](const Expr& x) {
    std::ranges::copy(variables_of(x), std::inserter(used, used.end()));
  };
  std::ranges::for_each(model.assumptions, note);
  std::ranges::for_each(model.events, note);
  for (const Variable* variable : observed) variable->distribution.for_each_arg(note);
  for (const auto& seen : model.observations) {
    for (std::size_t i = 0; seen->kind == Observation::Kind::Interval && i < seen->ids.size(); ++i) {
      if (!used.contains(seen->ids[i]) || !with_values.contains(&model.owner(seen->ids[i]))) continue;
      throw Refusal(
          fmt::format("something else depends on a censored value of `{}`, so its likelihood has no formula",
                      model.owner(seen->ids[i]).name),
          "use `report evidence`");
    }
  }
}

}  // namespace

const Variable* datum_in_an_event(const Graph& graph) {
  const Model& model = graph.model();
  std::set<VarId> mentioned;
  for (const Expr& event : model.events) {
    for (const VarId id : variables_of(graph.with_observed(event))) {
      if (!model.owner(id).distribution.is_constant()) mentioned.insert(id);
    }
  }
  for (std::size_t v = 0; v < model.variables.size() && !mentioned.empty(); ++v) {
    model.variables[v]->distribution.for_each_arg([&](const Expr& arg) {
      for (const VarId id : variables_of(arg)) mentioned.erase(id);
    });
  }
  return mentioned.empty() ? nullptr : &model.owner(*mentioned.begin());
}

void require_written_likelihood(const Graph& graph) {
  require_free_censored_rows(graph.model());
  if (const Variable* datum = datum_in_an_event(graph)) {
    throw Refusal(fmt::format("the likelihood of the event observed about `{}` has no formula", datum->name),
                  "observe values or bounds of variables, or use `report evidence` or `report loo`");
  }
}

void require_separate_rows(const Graph& graph) {
  require_free_censored_rows(graph.model());
  for (const Expr& assumption : graph.model().assumptions) {
    if (same(assumption, graph.with_observed(assumption))) continue;
    throw Refusal("an assumption is about observed data, so they cannot be scored one at a time",
                  "restrict their distribution with `Truncated` instead");
  }
}

}  // namespace bayes
