#pragma once

// `observe min(t, limit) = v` gives t a value in some rows and a bound in the others, and so does `max`.

#include "runtime/eval/evaluator.h"

namespace bayes::eval {

bool is_clipping(Evaluator& evaluator, const lang::Term& event);

/// Returns why the model rules it out, if that shows without integrating.
std::optional<Refusal> record_clipping(Evaluator& evaluator, const lang::Term& event,
                                       const std::optional<Array>& mask);

}  // namespace bayes::eval
