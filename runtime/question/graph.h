#pragma once

// Which scalar variables of a model depend on which.

#include <unordered_map>

#include "runtime/model/model.h"

namespace bayes {

Expr leaf_of(const Model& model, VarId id);

/// Replaces the listed variables.
Expr substitute(const Expr& x, const std::unordered_map<VarId, Expr>& replacements);

/// The variables that the arguments use, once for each argument that uses them.
std::vector<VarId> parents_of(const Distribution& distribution);

/// The variables, their parents, and so on, in increasing order. A vector distribution counts as a whole.
std::vector<VarId> with_ancestors(const Model& model, const std::vector<VarId>& ids);

/// Those candidates that some chain of distributions or conditions links to one of the quantities.
std::vector<VarId> connected(const Model& model, std::vector<VarId> candidates,
                             std::span<const Expr> quantities);

/// The formula with the observed values in it. Nothing if it uses a variable that is known only to lie within
/// bounds.
std::optional<Expr> with_values_seen(const Model& model, const Expr& x);

/// Whether the variable has no child, observation, event or assumption.
bool is_untouched(const Model& model, VarId id);

}  // namespace bayes
