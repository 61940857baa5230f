#pragma once

// The statements that build a model. Each throws Error, and leaves its changes to the world uncommitted.

#include "runtime/eval/evaluator.h"

namespace bayes::eval {

void declare(Evaluator& evaluator, const lang::Statement& statement, const lang::Declare& form);

/// Names a value that the evaluator has worked out, or that the host supplies.
void define(Evaluator& evaluator, const lang::Statement& statement, Value value);

/// The rows of a `data` statement's table that its mask keeps. Only those of the group, unless that is null.
Table kept_rows(Evaluator& evaluator, const lang::Statement& statement, const DataTable& whole,
                const std::vector<int>* group);

/// If the model rules the data out, they are still recorded and the error is returned: a rival may allow
/// them.
[[nodiscard]] std::optional<Diagnostic> observe(Evaluator& evaluator, const lang::Observe& form);

void assume(Evaluator& evaluator, const lang::Assume& form);

}  // namespace bayes::eval
