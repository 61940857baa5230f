#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "lang/parse.h"

namespace bayes::lang {

/// The grammar wanted something else at this offset.
struct Unexpected {
  std::uint32_t offset;
  std::string_view wanted;
};

/// The parser's state: a stack of finished terms, which each rule gathers into its own.
struct Builder {
  const Source& source;
  const Vocabulary& vocabulary;
  std::vector<Term> stack = {};
  /// The offsets of the brackets that are open, innermost last.
  std::vector<std::uint32_t> brackets = {};
  std::unordered_set<std::string> declared = {};
  int nesting = 0;

  [[nodiscard]] std::uint32_t offset(const char* place) const {
    return static_cast<std::uint32_t>(place - source.text().data());
  }
  [[nodiscard]] bool is_declared(std::string_view name) const;
  /// Replaces the terms from `first` upwards by one that has them as children.
  void gather(Term::Kind kind, std::size_t first, Span span);
  void enter(const char* place);
};

/// Turns the Part that a statement's rule left into a Statement.
Statement to_statement(Term part, const Source& source);

}  // namespace bayes::lang
