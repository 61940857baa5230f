#pragma once

#include <unordered_map>

#include "runtime/repeat/axis.h"

namespace bayes {

/// The same values, taken to have no error.
Expr exact(const Expr& constant);

/// Several data sets at once: each variable has a constant with a row for each set.
class Batch {
 public:
  explicit Batch(std::size_t sets) : sets_(sets) {}

  void set(VarId id, Expr values) { columns_[id] = std::move(values); }
  /// A scalar formula's value in each set, with its error. A comparison that the errors of its sides
  /// leave open has an error of 1.
  [[nodiscard]] Expr evaluate(const Expr& x);

 private:
  Expr fold(const Expr& x);

  std::size_t sets_;
  std::unordered_map<VarId, Expr> columns_;
  std::unordered_map<std::uint64_t, Expr> known_;
  /// Keeps the formulas alive, since a call's hash depends on its function's address.
  std::vector<Expr> evaluated_;
};

/// The data sets with these numbers, as locate() counts them.
Batch batch_of(const Axes& axes, std::span<const std::size_t> sets);

}  // namespace bayes
