#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "bayes/quantity.h"
#include "bayes/script.h"

namespace bayes {

/// Runs source a piece at a time. A statement that fails leaves the session as it was before that statement.
/// A copy is cheap and independent, so keeping one is how to undo. Use each from one thread at a time.
class Session {
 public:
  /// Interactive reports a bare expression, and lets a name be declared again, which recomputes
  /// whatever depends on it.
  enum class Mode { Strict, Interactive };

  explicit Session(Options options = {}, Mode mode = Mode::Strict);

  /// The inputs serve this call's `input` and `data` statements.
  Result run(std::string_view source, const Inputs& inputs = {});
  Result run(const Script& script, const Inputs& inputs = {});

  /// The posterior of a scalar expression, such as "b / a - 1". Throws Error.
  [[nodiscard]] Quantity quantity(std::string_view expression) const;

  /// The declared names, in order.
  [[nodiscard]] std::vector<std::string> names() const;
  /// What may follow `name.`: a table's columns or a model's names.
  [[nodiscard]] std::vector<std::string> members(std::string_view name) const;
  /// A script that rebuilds the session's model, with or without the reports and plots that it has run.
  [[nodiscard]] std::string source(bool with_outputs = true) const;

  [[nodiscard]] Options& options() { return options_; }

  struct State;

 private:
  Result run(std::string source, std::string name, std::string directory, const Inputs& inputs);

  Options options_;
  Mode mode_;
  std::shared_ptr<State> state_;
};

}  // namespace bayes
