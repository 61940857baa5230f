#pragma once

#include <span>
#include <string>

#include "bayes/session.h"
#include "runtime/cli/repl/line_source.h"

namespace bayes::cli {

/// What may finish the line's last word: a command, a path, a column, a distribution, a report or a name.
Completions complete(const std::string& line, const Session& session, std::span<const std::string> commands);

}  // namespace bayes::cli
