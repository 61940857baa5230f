#pragma once

// Walking and rebuilding expression graphs.

#include <functional>
#include <optional>

#include "stdlib/expr/expr.h"

namespace bayes {

/// Calls the visitor once for each distinct node, parents first. Returning false skips a node's operands.
void visit(const Expr& root, const std::function<bool(const Expr&)>& visitor);
/// What a formula adds or subtracts, with their signs, where its conditions hold.
std::vector<Expr> terms_of(const Expr& x);
bool any_node(const Expr& root, const std::function<bool(const Expr&)>& test);

/// Rebuilds the graph, replacing each outermost node for which the rule returns something.
Expr rewrite(const Expr& root, const std::function<std::optional<Expr>(const Expr&)>& rule);
/// Puts `other` wherever `part` stands.
Expr replaced(const Expr& root, const Expr& part, const Expr& other);

/// Every variable used, in increasing order.
std::vector<VarId> variables_of(const Expr& x);
bool depends_on(const Expr& x, VarId id);
/// The ids are in increasing order.
bool depends_on_any(const Expr& x, std::span<const VarId> ids);

/// Replaces one variable by an expression. The replacement has size 1, or else x and its use of the variable
/// have size 1, and the result has a row for each row of the replacement.
Expr substitute(const Expr& x, VarId id, const Expr& replacement);
/// Replaces each variable for which `lookup` returns an expression of size 1.
Expr substitute(const Expr& x, const std::function<std::optional<Expr>(VarId)>& lookup);

/// The terms of a plain total, one for each row.
std::vector<Expr> rows_of_sum(const Expr& total);
/// The formula with each chosen total of size 1 written out term by term.
Expr unrolled(const Expr& formula, const std::function<bool(const Expr&)>& is_chosen);
/// One expression with a row for each of the given expressions of size 1.
Expr stack(std::span<const Expr> rows);

/// d x / d variable. A call with no formula for it is differentiated by central differences.
Expr derivative(const Expr& x, VarId id);
/// The same for a leaf with a variable in each row: each row's derivative by its own variable.
Expr derivative(const Expr& x, const Expr& leaf);

/// x.bounds(), narrowed where a variable that appears twice makes them loose, as in `p * a + (1 - p) * b`.
Bounds tight_bounds(const Expr& x);
/// Whether those show that a condition always holds.
bool holds_by_bounds(const Expr& condition);

}  // namespace bayes
