#pragma once

#include <string_view>
#include <vector>

#include "lang/source.h"

namespace bayes::lang {

struct Token {
  enum class Kind { Word, Number, String, Symbol, Comment, LineEnd };
  Kind kind;
  Span span;
};

/// Splits any text, valid or not, and drops its blanks. For tools that need comments and layout.
std::vector<Token> tokenize(std::string_view text);

}  // namespace bayes::lang
