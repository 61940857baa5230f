#pragma once

#include <mutex>

#include "bayes/inputs.h"
#include "runtime/eval/evaluator.h"

namespace bayes::session {

/// The rows that have one value in a column.
struct Group {
  std::string column;
  std::string label;
};

/// What the host and the file system give to `input` and `data` statements. Thread-safe.
class Supplies {
 public:
  Supplies(std::shared_ptr<const Inputs> inputs, std::string directory)
      : inputs_(std::move(inputs)), directory_(std::move(directory)) {}

  eval::Value input(eval::Evaluator& evaluator, const lang::Statement& statement) const;
  /// Each source is read once, however often its statement runs.
  DataTable table(eval::Evaluator& evaluator, const lang::Statement& statement) const;
  /// Of a table that came from here. Null if it lacks the column.
  const std::vector<int>* rows_of(const Group& group, const DataTable& table) const;
  /// The statement's text, changed if need be so that it gets the same value or file without the host.
  [[nodiscard]] std::string restate(const lang::Source& source, const lang::Statement& statement) const;
  /// A path that the script names, as the file system should see it.
  [[nodiscard]] std::string resolve(const std::string& path) const;

 private:
  [[nodiscard]] const Input* find(const std::string& name) const;

  std::shared_ptr<const Inputs> inputs_;
  std::string directory_;
  mutable std::mutex lock_;
  mutable std::map<std::pair<const void*, std::string>, DataTable> tables_;
  mutable std::map<const DataColumn*, std::map<std::string, std::vector<int>>> groups_;
};

/// The error for an input that no statement declares.
std::optional<Diagnostic> undeclared_input(const lang::Program& program, const Inputs& inputs);

}  // namespace bayes::session
