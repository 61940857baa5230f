#pragma once

#include "bayes/script.h"
#include "runtime/eval/value.h"

namespace bayes {

struct Script::Compiled {
  lang::Program program;
  std::string directory;
};

namespace session {

/// `is_declared` knows the names from before this source.
lang::Program parse(lang::Source source, std::function<bool(std::string_view)> is_declared = {});

/// The expression that is the whole of a program. Throws Error.
const lang::Term& sole_expression(const lang::Program& program);

/// Every name that the statement uses, called or not.
std::vector<std::string_view> names_used(const lang::Statement& statement);

/// The names of the reports.
std::vector<std::string> report_kind_names();

}  // namespace session
}  // namespace bayes
