#pragma once

#include "runtime/session/interpreter.h"

namespace bayes::session {

/// The history with the step in place of the earlier declaration of its name, and everything that depends on
/// that name after it. Every other question still sees the observations that it saw. Nothing if the name is
/// new. Throws Refusal if no order will do.
std::optional<std::vector<Step>> with_redeclaration(const std::vector<Step>& history, const Step& step);

}  // namespace bayes::session
