#pragma once

#include "runtime/session/interpreter.h"

namespace bayes::session {

/// The history with the step in place of the earlier declaration of its name, and everything that depends on
/// that name after it. Nothing if the name is new. Throws Refusal if the step depends on itself.
std::optional<std::vector<Step>> with_redeclaration(const std::vector<Step>& history, const Step& step);

}  // namespace bayes::session
