#pragma once

// The `at` clause of a repeated-data statement.

#include "runtime/repeat/average.h"
#include "runtime/session/interpreter.h"

namespace bayes::session {

/// One `name = values` of `at`.
struct Setting {
  const lang::Term* name;
  std::string typed;
  bool is_input;
  eval::Array values;
  /// The values are the elements of one vector parameter, and not a point each.
  bool whole;

  [[nodiscard]] bool varies() const { return !whole && values.length() > 1; }
  [[nodiscard]] eval::Array at(std::size_t point) const {
    return whole ? values : eval::Array{values.expr.row(varies() ? point : 0), {}, values.type, values.words};
  }
};

struct Points {
  std::vector<Setting> settings;
  std::size_t count = 1;
};

Points points_of(const Interpreter& interpreter, eval::Evaluator& evaluator, const lang::Show& form);

/// The true values at the points from `first` to `last`. The evaluator knows which variables are generated.
std::vector<Truths> truths_at(eval::Evaluator& evaluator, const Points& points, std::size_t first,
                              std::size_t last);

/// Refuses true values that take a variable beyond a range by which some formula was simplified.
void require_settled_ranges(const eval::Evaluator& evaluator, std::span<const Truths> points);

}  // namespace bayes::session
