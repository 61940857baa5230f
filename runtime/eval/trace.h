#pragma once

#include "runtime/eval/value.h"

namespace bayes::eval {

/// What went into a value, gathered while it is evaluated and kept with its name.
struct Trace {
  /// The model whose random quantities it uses.
  RivalId rival = kTopLevel;
  /// It holds the answer to a question, fixed when that was asked.
  bool fixed = false;
  /// Some arithmetic had no value, as with log(-1), so a NaN need not be a missing value.
  bool undefined = false;
  /// The table columns used that have missing cells.
  std::vector<Array> gaps = {};
  /// The variables whose ranges settled a comparison, or the side of a corner, with those ranges.
  std::vector<Expr> settled = {};

  /// Refuses to join two models.
  void merge(const Trace& other);
  void note_column(const Array& column);
  /// For an operator that should have left a jump or a corner.
  void note_if_settled(const Expr& result, std::span<const Array> operands);
  void note_result(const Expr& result, std::span<const Array> operands);

  /// Refuses a missing value in any row of x, naming its cell. `what` is the role of x, such as "a bound".
  void require_present(const Expr& x, std::string_view what) const;
  /// The same for the given rows only.
  void require_present(const Expr& x, const Indices& rows, std::string_view what) const;
  /// Refuses a NaN in this row unless a missing value accounts for it.
  void require_defined(const Expr& x, std::size_t row) const;
};

/// Whether any constant in it has a NaN.
bool has_missing(const Expr& x);

}  // namespace bayes::eval
