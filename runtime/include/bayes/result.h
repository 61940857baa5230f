#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bayes/diagnostic.h"
#include "bayes/figure.h"
#include "bayes/report.h"

namespace bayes {

using Output = std::variant<Report, Figure>;

/// All that a run gave. A run stops at its first error, and keeps the outputs above it.
struct Result {
  /// In the order of their statements.
  std::vector<Output> outputs;
  std::vector<Diagnostic> diagnostics;
  /// The group's label, from Script::run_by.
  std::optional<std::string> group;

  /// No diagnostic is an error.
  [[nodiscard]] bool ok() const;
  /// Every number met its tolerance.
  [[nodiscard]] bool accurate() const;
  /// The reports alone, counted from 0. Throws Error if the run failed before it, else std::out_of_range.
  [[nodiscard]] const Report& report(std::size_t index) const;
};

}  // namespace bayes
