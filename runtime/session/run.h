#pragma once

#include <atomic>

#include "runtime/eval/evaluator.h"
#include "stdlib/work/budget.h"

namespace bayes::session {

/// Puts the host's threads, budgets, cancellation and progress in force on this thread while it lives.
class Supervision {
 public:
  explicit Supervision(const Options& options);

  /// For the host's progress reports.
  std::atomic<int> line = 0;

 private:
  Budget budget_;
  BudgetScope scope_;
};

/// One pass over some statements, and what it has given so far.
struct Run {
  eval::Context context;
  Result result = {};
  /// Null when nobody is to hear of outputs or progress as they come.
  Supervision* supervision = nullptr;
  /// Reports and plots are skipped.
  bool quiet = false;
  /// A failed statement does not stop the run.
  bool carries_on = false;
  /// A bare expression is reported.
  bool interactive = false;

  /// Keeps the warnings so far, and lets the host hear of the outputs from this one on.
  void deliver(std::size_t first_output);
};

/// Describes the exception in hand, placing it at the span unless it has a place already.
Diagnostic current_failure(const lang::Source& source, lang::Span span);

}  // namespace bayes::session
