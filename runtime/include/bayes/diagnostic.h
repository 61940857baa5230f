#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <utility>

namespace bayes {

enum class Severity { Error, Warning };

/// A message about a script, with its place.
struct Diagnostic {
  Severity severity = Severity::Error;
  std::string message;
  /// What to do about it; may be empty.
  std::string help = {};
  std::string file = {};
  /// From 1, with the column in characters. The line is 0 when the message has no place.
  int line = 0;
  int column = 0;
  /// The text of that line, and the bytes of it to underline.
  std::string source_line = {};
  std::size_t span_begin = 0;
  std::size_t span_end = 0;
  /// The host cancelled or a budget ran out: the script itself may be right.
  bool interrupted = false;
};

/// Thrown only by the functions that return no Result.
class Error : public std::runtime_error {
 public:
  explicit Error(Diagnostic diagnostic)
      : std::runtime_error(diagnostic.message), diagnostic_(std::move(diagnostic)) {}
  [[nodiscard]] const Diagnostic& diagnostic() const { return diagnostic_; }

 private:
  Diagnostic diagnostic_;
};

}  // namespace bayes
