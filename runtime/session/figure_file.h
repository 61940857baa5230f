#pragma once

// `plot ... to "file.svg"`

#include "runtime/eval/evaluator.h"

namespace bayes::session {

/// Where `to` saves the figure, or "" without it. The name gets the group's, if there is one.
std::string destination(eval::Evaluator& evaluator, const lang::Show& form,
                        const std::optional<std::string>& group);

void save(const std::string& path, const std::string& text);

}  // namespace bayes::session
