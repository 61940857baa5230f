#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "bayes/inputs.h"
#include "bayes/options.h"

namespace bayes::cli {

enum ExitStatus { kSuccess = 0, kFailure = 1, kWrongUsage = 2, kInaccurate = 3, kInterrupted = 130 };

enum class Command { Run, Repl, Check, Format, Help, Completion, Usage, Version };
enum class Format { Text, Json, Csv, Html };

struct Arguments {
  Command command = Command::Run;
  /// The files, or the name to explain.
  std::vector<std::string> operands;
  std::optional<std::string> source;
  Format format = Format::Text;
  Inputs inputs;
  std::optional<std::string> by;
  Options options;
  int digits = 6;
  bool check_only = false;
  bool markdown = false;
};

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One table drives the parser, the usage text and shell completion.
struct Flag {
  const char* name;
  char letter;
  /// What the usage text calls its value; empty if it takes none.
  std::string_view value;
  std::string_view summary;
  void (*apply)(Arguments&, const std::string& value);
};

struct Subcommand {
  std::string_view name;
  Command command;
  std::string_view operands;
  std::string_view summary;
};

std::span<const Flag> flags();
std::span<const Subcommand> subcommands();

/// Throws UsageError, but first reads every flag that it can, so that the fault is told in the right format.
void parse_arguments(int count, char** words, Arguments& arguments);
std::string usage();

}  // namespace bayes::cli
