// A count of true cases that is seen only through the positives of an imperfect test.

#include "runtime/infer/graph/reduction.h"
#include "stdlib/expr/combination.h"
#include "stdlib/expr/node.h"
#include "stdlib/expr/patterns.h"
#include "stdlib/expr/rewrite.h"

namespace bayes {
namespace {

using VariablePtr = std::shared_ptr<const Variable>;

/// A binomial count, a share of it, and a share of the trials that it leaves.
struct Classes {
  VariablePtr count;
  VariablePtr of_count;
  VariablePtr of_rest;
};

bool is_one_binomial(const Variable& variable) {
  return variable.size == 1 && variable.distribution.is("Binomial");
}

Expr gathered(const Expr& x) {
  Combination terms;
  terms.add(x);
  return terms.formula();
}

/// Of the counts that the event uses.
std::optional<Classes> classes_in(const Model& model, const Expr& event) {
  const std::vector<VarId> ids = variables_of(event);
  if (ids.size() > 3) return std::nullopt;
  const auto owner = [&](VarId id) { return model.variables[model.position_of(id)]; };
  for (const VarId first : ids) {
    const VariablePtr share = owner(first);
    if (!is_one_binomial(*share) || share->distribution.args[0].op() != Op::Variable) continue;
    const VariablePtr count = owner(share->distribution.args[0].ids()[0]);
    if (!is_one_binomial(*count)) continue;
    for (const VarId second : ids) {
      const VariablePtr other = owner(second);
      if (other != count && is_one_binomial(*other) &&
          gathered(other->distribution.args[0] + count->expr() - count->distribution.args[0]).is(0))
        return Classes{count, share, other};
    }
  }
  return std::nullopt;
}

/// Whether a comparison needs only the marked trials, once it is written in them.
bool rewrite_in_marked(Expr& event, const Classes& classes, bool is_rest_marked, const Variable& marked) {
  const auto& [count, of_count, of_rest] = classes;
  const Expr blank = count->distribution.args[0] - marked.expr();
  const Expr missed = count->expr() - of_count->expr();
  const Expr rest = is_rest_marked ? marked.expr() - of_count->expr() : blank - missed;
  if (!is_order(event) && event.op() != Op::Equal) return false;
  event = with_args(event, {gathered(substitute(event.arg(0) - event.arg(1), of_rest->first, rest)), 0.0});
  return variables_of(event) == std::vector{marked.first};
}

/// The marked trials are the share of the count, and either the share of the rest or what that share leaves,
/// as with true negatives.
std::optional<Reduction> with_marked_count(const Model& model, const Classes& classes, bool is_rest_marked) {
  const auto& [count, of_count, of_rest] = classes;
  const Expr& p = count->distribution.args[1];
  const Expr& own = of_rest->distribution.args[1];
  const Expr chance = p * of_count->distribution.args[1] + (1.0 - p) * (is_rest_marked ? own : 1.0 - own);
  const auto marked = std::make_shared<const Variable>(
      Variable{"(" + of_count->name + (is_rest_marked ? " + " : " - ") + of_rest->name + ")", model.next_id(),
               1, make("Binomial", {count->distribution.args[0], chance})});
  Reduction step{model, {{count}, {of_count}, {of_rest}}};
  step.model.variables.push_back(marked);
  for (Expr& event : step.model.events) {
    if (of_rest->is_in(event) && !rewrite_in_marked(event, classes, is_rest_marked, *marked))
      return std::nullopt;
  }
  for (const auto& gone : step.removed) std::erase(step.model.variables, gone.variable);
  const auto is_needed = [&](const auto& gone) { return step.model.uses(*gone.variable); };
  return std::ranges::any_of(step.removed, is_needed) ? std::nullopt : std::optional(std::move(step));
}

}  // namespace

std::optional<Reduction> by_two_classes(const Model& model) {
  if (model.likelihood_power != 1 || model.prior_power != 1) return std::nullopt;
  for (const Expr& event : model.events) {
    const auto classes = classes_in(model, event);
    if (!classes) continue;
    for (const bool is_rest_marked : {true, false}) {
      if (auto step = with_marked_count(model, *classes, is_rest_marked)) return step;
    }
  }
  return std::nullopt;
}

}  // namespace bayes
