#pragma once

#include <span>
#include <string_view>

#include "bayes/report.h"
#include "runtime/report/request.h"

namespace bayes {

struct ReportKind {
  /// What the evaluator puts in Request::targets.
  enum class Targets {
    None,
    /// The arguments, with observed variables as their values.
    Expressions,
    /// Those after `of`, or else the unobserved variables.
    Unknowns,
    /// new(x) for each x after `of`, or else for each observed variable.
    Replicates,
    /// The named losses in braces.
    Actions,
  };

  std::string_view name;
  Targets targets = Targets::Unknowns;
  /// The syntax. Its clauses are the only ones allowed, and `[LEVEL]` or `loss` fills that part of the
  /// Request.
  std::string_view signature;
  /// For the help.
  std::string_view summary;
  std::string_view formula;
  std::string_view example;
  Report (*run)(const Request&) = nullptr;
};

/// Every kind that a posterior alone can answer. "value" is the kind of `report EXPR, ...`.
std::span<const ReportKind* const> report_kinds();

/// Null if there is none.
const ReportKind* find_report_kind(std::string_view name);

/// Fills all of the report but its line. Throws Refusal.
Report run_report(const ReportKind& kind, const Request& request);

}  // namespace bayes
