#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lang/parse.h"

namespace bayes::lang {

struct SyntaxError {
  Diagnostic diagnostic;
  /// More text could mend it.
  bool text_ended = false;
};

/// Works out what went wrong when the statement at `begin` lacked `wanted` at `offset`.
SyntaxError explain(const Source& source, std::uint32_t begin, std::uint32_t offset, std::string_view wanted,
                    const Vocabulary& vocabulary);

/// The error for a source that is too long, or is not UTF-8.
std::optional<Diagnostic> unreadable(const Source& source);

/// Help for a statement that starts as one in another language would, or "".
std::string foreign_statement_help(std::string_view first_word);

/// The name that a statement with a syntax error seems to declare, or "".
std::string intended_name(std::string_view statement);

}  // namespace bayes::lang
