#pragma once

#include <set>
#include <string>
#include <vector>

#include "runtime/cli/console.h"

namespace bayes::cli {

/// Prints results in one format as they arrive, and keeps the exit status that they call for.
class Printer {
 public:
  Printer(Format format, Console& console) : format_(format), console_(console) {}

  /// Shows text as soon as each statement gives it, without waiting for add().
  void stream(Options& options);
  void add(Result result);
  void add_error(Diagnostic diagnostic);
  /// An HTML page shows the script.
  ExitStatus finish(const Script* script = nullptr);

 private:
  void tell_diagnostics(const Result& result);

  Format format_;
  Console& console_;
  bool streaming_ = false;
  bool failed_ = false;
  bool inaccurate_ = false;
  std::set<std::string> warned_;
  JsonWriter json_;
  CsvWriter csv_;
  std::vector<Result> page_;
};

}  // namespace bayes::cli
