#pragma once

#include <optional>

#include "stdlib/expr/expr.h"

namespace bayes {

/// Tells which rows of some formulas are alike, by hashing their leaves.
class RowKeys {
 public:
  /// Nothing if a grouped sum hides what sets the rows apart.
  static std::optional<RowKeys> of(std::span<const Expr> formulas);

  [[nodiscard]] std::uint64_t at(std::size_t row) const;

 private:
  std::vector<Expr> leaves_;
};

}  // namespace bayes
