#pragma once

// What a variable's name means, given what has been observed.

#include "runtime/eval/world.h"

namespace bayes::eval {

/// A declared variable, followed by its batches of observed replicates if it has any.
Array value_of(const World& world, int entry);

/// The entry of the declared variable that this one replicates, or else itself.
int original_of(const World& world, int entry);

/// Adds a replicate of a declared variable: in its own shape, or `count` elements if it is a scalar.
int replicate(World& world, int original, std::string name, std::optional<std::size_t> count);

/// The formula with the values of observed variables put in, where that makes it a constant.
Expr with_observed_values(const World& world, const Expr& x);

/// Refuses a formula from before one of its variables was observed as a vector.
void require_current(const World& world, const std::string& name, const Expr& x);

/// The ids of the elements that are observed in one rival's model or the top level's, in increasing order.
std::vector<VarId> observed_ids(const World& world, RivalId rival);
/// The elements that are data though only an event tells of them, as in `observe round(y) = 3`: they have
/// parents and no children. In increasing order.
std::vector<VarId> data_in_events(const World& world, RivalId rival);

/// Sentences on the elements that were left unobserved.
std::vector<std::string> notes_on_gaps(const World& world);

}  // namespace bayes::eval
