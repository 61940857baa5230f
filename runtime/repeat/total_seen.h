#pragma once

// An analysis of counts that share a parameter can observe their total instead.

#include "runtime/model/model.h"

namespace bayes {

bool has_fixed_trials(const Distribution& law);

/// Whether anything in the model depends on the variables, which are in increasing order.
bool has_dependents(const Model& model, std::span<const VarId> ids);

/// Has each analysis that sees all of a group, and asks nothing about its rows, observe their total. That is
/// a new variable, with an id above all the others.
std::vector<Expr> with_total_seen(std::span<const Expr> quantities, std::span<const VarId> group,
                                  std::shared_ptr<const Variable> total);

}  // namespace bayes
