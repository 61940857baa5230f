#pragma once

#include "runtime/session/interpreter.h"

namespace bayes::session {

/// Runs a whole script, up to its first failure. If it has very many quick reports, a copy of the interpreter
/// on another thread makes the later half of them. The results are the same either way.
void run_in_halves(const eval::ProgramPtr& program, const std::shared_ptr<const Supplies>& supplies,
                   Run& run);

}  // namespace bayes::session
