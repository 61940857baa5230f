#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace bayes::cli {

/// Where the REPL's lines come from.
class LineSource {
 public:
  enum class Outcome { Line, Interrupt, End };

  virtual ~LineSource() = default;
  /// Reads a line, without its end.
  virtual Outcome read(const char* prompt, std::string& line) = 0;
  /// The next line if it has arrived already, left to be read; otherwise empty.
  virtual std::string peek() { return {}; }
};

/// The word that ends a line so far, and the words that it could become.
struct Completions {
  std::string stem;
  std::vector<std::string> words;
};
using Completer = std::function<Completions(const std::string& line)>;

/// A terminal, with editing, completion and a history that outlives the session.
std::unique_ptr<LineSource> terminal_lines(Completer completer);
/// A pipe or a file, without prompts.
std::unique_ptr<LineSource> piped_lines();

}  // namespace bayes::cli
