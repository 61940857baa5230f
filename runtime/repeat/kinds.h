#pragma once

// The repeated-data reports. Each says what to average, and average_over_data() does the rest.

#include <array>
#include <span>

#include "runtime/repeat/average.h"
#include "runtime/report/request.h"

namespace bayes {

/// What a repeated-data statement asks about one target.
struct Study {
  /// The analysis prior, with no observations.
  Posterior prior;
  std::vector<VarId> data;
  Expr target;
  /// Some parameter has a true value, so the data do not come from the analysis prior.
  bool has_truths = false;
  Loss loss = {};
  std::optional<Expr> estimator = {};
  double level = 0.95;
  bool highest_density = false;
};

struct RepeatedKind {
  std::string_view name;
  /// The targets follow `of`, rather than the kind itself.
  bool targets_follow_of = false;
  std::string_view title;
  /// The second may be empty.
  std::array<std::string_view, 2> columns;
  std::string_view signature;
  std::string_view summary;
  std::string_view formula;
  std::string_view example;
  /// One for each column.
  std::vector<Expr> (*quantities)(const Study&) = nullptr;
};

std::span<const RepeatedKind> repeated_kinds();
/// Null if there is none.
const RepeatedKind* find_repeated_kind(std::string_view name);

}  // namespace bayes
