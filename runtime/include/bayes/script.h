#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "bayes/inputs.h"
#include "bayes/options.h"
#include "bayes/result.h"

namespace bayes {

/// A run of whole-line comments, without their `#` marks, or the statements between two such runs.
struct Passage {
  enum class Kind { Prose, Code };
  Kind kind = Kind::Code;
  std::string text;
  int first_line = 0;
  int last_line = 0;
};

/// Source that is parsed once and may then run many times, from many threads. Immutable and cheap to copy.
class Script {
 public:
  /// `name` is the file that messages cite, and the script's relative paths start from `directory`.
  /// A syntax error does not throw: it is in diagnostics(), and in the result of every run.
  explicit Script(std::string source, std::string name = "<script>", std::string directory = {});
  /// Throws Error if the file cannot be read.
  static Script load(const std::string& path);

  [[nodiscard]] const std::string& source() const;
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const std::string& directory() const;
  [[nodiscard]] const std::vector<Diagnostic>& diagnostics() const;
  /// The script in order, for a page that sets its comments as prose. `#!`, `#=` and `#:` lines are left out.
  [[nodiscard]] std::vector<Passage> passages() const;

  [[nodiscard]] Result run(const Inputs& inputs = {}, const Options& options = {}) const;

  /// Runs once for each distinct value of a column of the script's table, on `options.threads` threads.
  /// `each` gets the results on the calling thread, in the table's order; a group's failure stops no other.
  /// A failure that is no group's, such as an unknown column, comes as a last result without a group.
  void run_by(std::string_view column, const Inputs& inputs, const Options& options,
              const std::function<void(Result)>& each) const;

  /// Every error that can be found without integrating.
  [[nodiscard]] std::vector<Diagnostic> check(const Inputs& inputs = {}, const Options& options = {}) const;

  /// The source laid out in the standard way, with its comments. Throws Error on a syntax error.
  [[nodiscard]] std::string formatted() const;

  struct Compiled;

 private:
  std::shared_ptr<const Compiled> compiled_;
};

/// Whether the source stops in mid-statement, so that a REPL should read another line.
bool is_incomplete(std::string_view source);

}  // namespace bayes
