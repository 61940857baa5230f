#pragma once

// The functions that a script can call. To add one, add a row to the table in the file for its kind.

#include "runtime/eval/evaluator.h"

namespace bayes::eval {

struct Call {
  Evaluator& evaluator;
  const lang::Term& term;
  /// The arguments in the order of the parameters: as typed, and evaluated.
  const std::vector<const lang::Term*>& terms;
  std::vector<Value> values;

  [[nodiscard]] Array array(std::size_t i) const;
  [[nodiscard]] Array numbers(std::size_t i) const;
  [[nodiscard]] double number(std::size_t i, std::string_view what) const;
  [[nodiscard]] std::string typed(std::size_t i) const { return evaluator.source().quote(terms[i]->span); }
};

struct Builtin {
  static constexpr std::size_t kAny = ~std::size_t{0};

  /// "seq(from, to, by)", which gives the name and the parameters' names.
  std::string_view signature;
  std::string_view summary;
  std::string_view formula;
  std::string_view example;
  Value (*run)(const Call&) = nullptr;
  /// The number of arguments.
  std::size_t least = 1;
  std::size_t most = 1;
  bool question = false;

  [[nodiscard]] std::string_view name() const { return signature.substr(0, signature.find('(')); }
  [[nodiscard]] std::vector<std::string> parameters() const;
};

std::span<const Builtin> elementwise_functions();
std::span<const Builtin> vector_functions();
std::span<const Builtin> questions();

std::vector<const Builtin*> builtins();
/// Null if there is none.
const Builtin* find_builtin(std::string_view name);

}  // namespace bayes::eval
