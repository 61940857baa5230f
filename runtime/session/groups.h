#pragma once

#include "runtime/session/interpreter.h"

namespace bayes::session {

/// Script::run_by.
void run_groups(const eval::ProgramPtr& program, const std::shared_ptr<const Supplies>& supplies,
                const std::string& column, const Options& options, const std::function<void(Result)>& each);

}  // namespace bayes::session
