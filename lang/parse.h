#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "lang/ast.h"

namespace bayes::lang {

/// What the parser cannot know from the text: whether `report risk` names a kind of report or a variable.
struct Vocabulary {
  std::function<bool(std::string_view)> is_report_kind;
  /// Names declared before this source; may be empty.
  std::function<bool(std::string_view)> is_declared = {};
};

struct Program {
  Source source;
  std::vector<Statement> statements = {};
  /// Syntax errors. Parsing resumes at the next statement after each.
  std::vector<Diagnostic> errors = {};
  /// The first error is only that the text ends too soon.
  bool incomplete = false;
};

Program parse(Source source, const Vocabulary& vocabulary);

}  // namespace bayes::lang
