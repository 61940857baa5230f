#pragma once

// `report` and `plot`: from the statement to its output.

#include "runtime/repeat/kinds.h"
#include "runtime/session/interpreter.h"

namespace bayes::session {

/// Nothing while a script is only checked. A saved figure's name gets the group's, if there is one.
std::optional<Output> show(Interpreter& interpreter, const Step& step, eval::Evaluator& evaluator,
                           const std::optional<std::string>& group);

std::optional<Output> show_repeated(Interpreter& interpreter, const Step& step, eval::Evaluator& evaluator,
                                    const RepeatedKind& kind);

}  // namespace bayes::session
