#pragma once

#include <optional>

#include "stdlib/expr/tape.h"

namespace bayes {

/// The zeros, along one axis, of formulas in that axis and those before it.
class Crossings {
 public:
  Crossings() = default;
  /// `ids` ends with the axis. Unless `must_find`, formulas that cannot be solved for it are dropped.
  Crossings(std::span<const Expr> formulas, std::span<const VarId> ids, bool must_find);

  [[nodiscard]] bool needs_grid() const { return scanned_.has_value(); }
  /// In increasing order. Zeros without a formula are looked for between the points of `grid`.
  [[nodiscard]] std::vector<double> find(std::span<const double> outer,
                                         std::span<const double> grid = {}) const;

 private:
  void scan(std::span<const double> outer, std::span<const double> grid, std::vector<double>& zeros) const;
  /// Where the waves in the scanned formulas turn or cross 0, since a narrow window lies about such a place.
  [[nodiscard]] std::vector<double> quarter_turns(std::span<const double> grid) const;

  std::optional<Tape> solved_;
  std::optional<Tape> scanned_;
  /// In quarters of a turn. Only for the first axis.
  std::optional<Tape> phases_;
};

}  // namespace bayes
